//! When a run is out of step with the reference's.

use std::fmt;

use super::process::{Ending, Run};

/// A cost may be `factor` times the reference's, and `slack` more.
struct Allowance {
    factor: f64,
    slack: f64,
}

impl Allowance {
    fn is_exceeded(&self, ours: f64, reference: f64) -> bool {
        ours > self.factor * reference + self.slack
    }
}

const SECONDS: Allowance = Allowance { factor: 1.2, slack: 0.05 };
const MEGABYTES: Allowance = Allowance { factor: 1.5, slack: 8.0 };
const WAITING: Allowance = Allowance { factor: 1.5, slack: 500.0 };
const MEGABYTES_GROWN: Allowance = Allowance { factor: 1.5, slack: 4.0 };
/// A busy machine does not slow a run by more than this.
const NOISY_SECONDS: Allowance = Allowance { factor: 3.0, slack: 0.1 };

/// What is wrong with a workload. The gravest is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The reference cannot run it, so the mistake is the generator's.
    Invalid,
    Failure,
    Output,
    Growth,
    Memory,
    Finalizers,
    Time,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Fault::Invalid => "invalid",
            Fault::Failure => "failure",
            Fault::Output => "output",
            Fault::Growth => "growth",
            Fault::Memory => "memory",
            Fault::Finalizers => "finalizers",
            Fault::Time => "time",
        })
    }
}

pub fn judge(ours: &Run, reference: &Run) -> Option<Fault> {
    match ours.ending {
        Ending::Failed(_) => Some(Fault::Failure),
        Ending::OutOfMemory => Some(Fault::Memory),
        Ending::OutOfTime => Some(Fault::Time),
        Ending::Finished if ours.output != reference.output => Some(Fault::Output),
        Ending::Finished if MEGABYTES.is_exceeded(ours.megabytes, reference.megabytes) => Some(Fault::Memory),
        Ending::Finished if WAITING.is_exceeded(ours.waiting, reference.waiting) => Some(Fault::Finalizers),
        Ending::Finished if SECONDS.is_exceeded(ours.seconds, reference.seconds) => Some(Fault::Time),
        Ending::Finished => None,
    }
}

/// Whether a run's only fault is a time so near its allowance that noise could explain it.
pub fn may_be_noise(ours: &Run, reference: &Run) -> bool {
    judge(ours, reference) == Some(Fault::Time) && !NOISY_SECONDS.is_exceeded(ours.seconds, reference.seconds)
}

/// Whether our peak rose by more than the reference's did. Each pair is a shorter run and a longer one.
pub fn grows(ours: [&Run; 2], reference: [&Run; 2]) -> bool {
    let growth = |[shorter, longer]: [&Run; 2]| (longer.megabytes - shorter.megabytes).max(0.0);
    // A heap that is still the smaller of the two is on the way to a goal that the reference reached sooner.
    ours[1].megabytes > reference[1].megabytes && MEGABYTES_GROWN.is_exceeded(growth(ours), growth(reference))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(seconds: f64, megabytes: f64) -> Run {
        Run { ending: Ending::Finished, output: "1".into(), seconds, megabytes, waiting: 100.0 }
    }

    #[test]
    fn each_cost_is_a_fault_just_past_its_allowance() {
        let reference = run(1.0, 100.0);
        assert_eq!(judge(&Run { waiting: 650.0, ..run(1.24, 158.0) }, &reference), None);
        assert_eq!(judge(&run(1.26, 100.0), &reference), Some(Fault::Time));
        assert_eq!(judge(&run(1.0, 159.0), &reference), Some(Fault::Memory));
        assert_eq!(judge(&Run { waiting: 651.0, ..run(1.0, 100.0) }, &reference), Some(Fault::Finalizers));
        assert_eq!(judge(&Run { output: "2".into(), ..run(9.0, 900.0) }, &reference), Some(Fault::Output));
    }

    #[test]
    fn growth_counts_only_beyond_the_references() {
        let grown = |ours: [f64; 2], reference: [f64; 2]| {
            grows([&run(1.0, ours[0]), &run(1.0, ours[1])], [&run(1.0, reference[0]), &run(1.0, reference[1])])
        };
        assert!(grown([20.0, 30.0], [20.0, 20.0]));
        assert!(!grown([20.0, 30.0], [20.0, 28.0]));
        assert!(!grown([100.0, 190.0], [200.0, 200.0]));
    }
}
