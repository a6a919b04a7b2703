//! Makes a workload from a seed, by filling the holes of some [kinds](super::kinds), and writes it as a program.

use std::fmt;

use fastrand::Rng;

use super::kinds::{KINDS, SURROUNDINGS, Template};
use super::menus::MENUS;
use super::sizes;

/// The most small objects that one part may hold: a little over a million, so that 2^20 has two sides.
const HEAVIEST: u64 = 1_100_000;
/// A string of this many bytes weighs as much as a small object.
const OBJECT_BYTES: u64 = 64;
/// How many kinds a workload mixes. Each entry is as likely as another.
const MIXES: [usize; 6] = [1, 1, 1, 2, 2, 3];
/// One workload in this many has each of the surroundings.
const SURROUNDED: u32 = 5;

/// How long a workload runs. In each frame, every kind takes its share of steps.
pub struct Pace {
    frames: u64,
    shares: Vec<u64>,
}

impl Pace {
    /// One step of each kind in a frame.
    pub fn even(frames: u64) -> Pace {
        Pace { frames, shares: Vec::new() }
    }

    /// Reads what [`Workload::calibration`] prints.
    pub(super) fn parse(output: &str) -> Option<Pace> {
        let mut numbers = output.split_whitespace().map(|number| number.parse().ok());
        Some(Pace { frames: numbers.next()??, shares: numbers.collect::<Option<_>>()? })
    }

    pub(super) fn times(&self, factor: u64) -> Pace {
        Pace { frames: self.frames * factor, shares: self.shares.clone() }
    }
}

/// A template with its holes filled.
#[derive(Clone)]
struct Part {
    name: &'static str,
    /// What filled each hole, as `name=value`.
    choices: Vec<String>,
    code: String,
}

#[derive(Clone)]
pub struct Workload {
    kinds: Vec<Part>,
    surroundings: Vec<Part>,
}

impl Workload {
    /// Any run of this many seeds has a workload of every kind.
    pub const KINDS: u64 = KINDS.len() as u64;

    pub fn generate(seed: u64) -> Workload {
        Workload::generate_within(seed, u64::MAX)
    }

    /// A workload in which no size is above `largest`.
    pub fn generate_within(seed: u64, largest: u64) -> Workload {
        let mut random = Rng::with_seed(seed);
        let mut unused: Vec<&Template> = KINDS.iter().collect();
        let mut chosen = vec![unused.swap_remove((seed % Workload::KINDS) as usize)];
        for _ in 1..MIXES[random.usize(..MIXES.len())] {
            chosen.push(unused.swap_remove(random.usize(..unused.len())));
        }
        let kinds = chosen.into_iter().map(|template| fill(template, &mut random, largest)).collect();
        let mut surroundings = Vec::new();
        for template in SURROUNDINGS {
            if random.u32(..SURROUNDED) == 0 {
                surroundings.push(fill(template, &mut random, largest));
            }
        }
        Workload { kinds, surroundings }
    }

    /// The number of its kinds and surroundings, which count in that order.
    pub(super) fn parts(&self) -> usize {
        self.kinds.len() + self.surroundings.len()
    }

    /// The workload without one of its parts, unless that leaves nothing to run.
    pub(super) fn without(&self, index: usize) -> Option<Workload> {
        let mut smaller = self.clone();
        match index.checked_sub(self.kinds.len()) {
            Some(index) => smaller.surroundings.remove(index),
            None => smaller.kinds.remove(index),
        };
        (!smaller.kinds.is_empty()).then_some(smaller)
    }

    /// The program, which prints one number that is the same on any correct Lua 5.4.
    pub fn program(&self, pace: &Pace) -> String {
        let mut text = self.definitions();
        text += &format!("\nfor frame = 1, {} do\n", pace.frames);
        for (index, Part { name, .. }) in self.kinds.iter().enumerate() {
            text += &match pace.shares.get(index) {
                None | Some(1) => format!("  step_{name}(frame)\n"),
                Some(share) => format!("  for i = (frame - 1) * {share} + 1, frame * {share} do step_{name}(i) end\n"),
            };
        }
        text + "end\nprint(sum)\n"
    }

    /// A program that times the kinds, and prints a [`Pace`] for them.
    pub(super) fn calibration(&self) -> String {
        let steps: Vec<String> = self.kinds.iter().map(|part| format!("step_{}", part.name)).collect();
        format!("{}\nlocal steps = {{{}}}\n{}", self.definitions(), steps.join(", "), include_str!("calibration.lua"))
    }

    fn definitions(&self) -> String {
        let mut text = String::from(include_str!("prelude.lua"));
        for Part { code, .. } in &self.surroundings {
            text += &format!("\ndo\n{}end\n", indented(code));
        }
        for Part { name, code, .. } in &self.kinds {
            text += &format!("\nlocal function start_{name}()\n{}end\n", indented(code));
            text += &format!("local step_{name} = start_{name}()\n");
        }
        text
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.kinds.iter().chain(&self.surroundings);
        let parts: Vec<String> = parts.map(|part| format!("{}({})", part.name, part.choices.join(" "))).collect();
        formatter.write_str(&parts.join(" + "))
    }
}

fn indented(code: &str) -> String {
    code.lines().map(|line| format!("  {line}\n")).collect()
}

/// Fills a template again and again until its sizes together are light enough, so that none of them is favoured.
fn fill(&(name, template): &Template, random: &mut Rng, largest: u64) -> Part {
    loop {
        let mut filler = Filler { random, largest, weight: 1, choices: Vec::new() };
        let code = filler.expand(template);
        if filler.weight <= HEAVIEST {
            return Part { name, choices: filler.choices, code };
        }
    }
}

struct Filler<'a> {
    random: &'a mut Rng,
    largest: u64,
    /// The product of the sizes so far, in small objects.
    weight: u64,
    choices: Vec<String>,
}

impl Filler<'_> {
    fn expand(&mut self, template: &str) -> String {
        let mut code = String::new();
        for (index, piece) in template.trim().split('`').enumerate() {
            if index % 2 == 0 {
                code += piece;
            } else {
                code += &self.hole(piece);
            }
        }
        code
    }

    fn hole(&mut self, hole: &str) -> String {
        let words: Vec<&str> = hole.splitn(3, ' ').collect();
        let (name, value) = match words[..] {
            [menu] => return self.choose(menu),
            ["one", name, options] => {
                let options: Vec<&str> = options.split('|').collect();
                (name, options[self.random.usize(..options.len())].to_owned())
            }
            [unit, name, most] => (name, self.size(unit, most).to_string()),
            _ => panic!("`{hole}` is not a hole"),
        };
        self.choices.push(format!("{name}={value}"));
        value
    }

    fn choose(&mut self, menu: &str) -> String {
        let Some((_, options)) = MENUS.iter().find(|(name, _)| *name == menu) else { panic!("`{menu}` is not a menu") };
        let (option, template) = options[self.random.usize(..options.len())];
        self.choices.push(format!("{menu}={option}"));
        self.expand(template)
    }

    fn size(&mut self, unit: &str, most: &str) -> u64 {
        let most = if most == "any" { HEAVIEST } else { most.parse().expect("a size's bound is a number or `any`") };
        let size = sizes::draw(self.random, most.min(self.largest));
        let weight = match unit {
            "count" => size,
            "bytes" => size.div_ceil(OBJECT_BYTES),
            "number" => 1,
            _ => panic!("`{unit}` is not a unit"),
        };
        self.weight = self.weight.saturating_mul(weight);
        size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_always_gives_the_same_program_and_another_seed_does_not() {
        let program = |seed| Workload::generate(seed).program(&Pace::even(1));
        for seed in 0..1000 {
            assert_eq!(program(seed), program(seed));
            assert_ne!(program(seed), program(seed + 1));
        }
    }
}
