//! Cuts a program down while it stays interesting.
//!
//! It knows nothing of Lua but that a block is indented under its first line, and that parentheses pair up. A cut
//! that breaks the program is simply not interesting.

/// The smallest program that could be reached from this one through those that `is_interesting` accepts.
pub fn shrink<E>(program: &str, mut is_interesting: impl FnMut(&str) -> Result<bool, E>) -> Result<String, E> {
    let mut lines: Vec<String> = program.lines().map(String::from).collect();
    let text = |lines: &[String]| lines.join("\n") + "\n";
    loop {
        let before = lines.clone();
        for cuts in [without_statement, without_wrapping, with_simpler_operand] {
            // From the end, so that uses go before the declarations that they need.
            for index in (0..lines.len()).rev() {
                let mut candidates = cuts(&lines, index).into_iter();
                while let Some(candidate) = candidates.next() {
                    if is_interesting(&text(&candidate))? {
                        lines = candidate;
                        candidates = cuts(&lines, index).into_iter();
                    }
                }
            }
        }
        if lines == before {
            return Ok(text(&lines));
        }
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The line that closes the block which the line at `index` opens, if it opens one.
fn closing_line(lines: &[String], index: usize) -> Option<usize> {
    let level = indent(&lines[index]);
    let is_inside =
        |line: &String| indent(line) > level || line[indent(line)..].starts_with("else") && indent(line) == level;
    let inside = lines[index + 1..].iter().take_while(|line| is_inside(line)).count();
    Some(index + 1 + inside).filter(|&end| inside > 0 && end < lines.len())
}

fn without_statement(lines: &[String], index: usize) -> Vec<Vec<String>> {
    if index >= lines.len() {
        return Vec::new();
    }
    // An emptied block is two lines that can only go together.
    let ends = closing_line(lines, index).map_or(vec![index, index + 1], |end| vec![end]);
    ends.into_iter().filter_map(|end| Some([&lines[..index], lines.get(end + 1..)?].concat())).collect()
}

fn without_wrapping(lines: &[String], index: usize) -> Vec<Vec<String>> {
    let Some(end) = lines.get(index).and_then(|_| closing_line(lines, index)) else { return Vec::new() };
    let inside: Vec<_> =
        lines[index + 1..end].iter().map(|line| line.strip_prefix("  ").unwrap_or(line).into()).collect();
    vec![[&lines[..index], &inside, &lines[end + 1..]].concat()]
}

fn with_simpler_operand(lines: &[String], index: usize) -> Vec<Vec<String>> {
    let (line, mut open, mut candidates) = (&lines[index], Vec::new(), Vec::new());
    for (at, character) in line.char_indices() {
        if character == '(' {
            open.push(at + 1);
        } else if let Some(start) = open.pop_if(|_| character == ')').filter(|start| at - start > 1) {
            let mut candidate = lines.to_vec();
            candidate[index].replace_range(start..at, "1");
            candidates.push(candidate);
        }
    }
    candidates.reverse();
    candidates
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_culprit_is_left() {
        let program = "a()\nif b then\n  c()\n  culprit((x + y), (z))\nend\ndo\n  d()\nend\n";
        let is_interesting = |text: &str| Ok::<_, ()>(text.contains("culprit") && text.contains('z'));
        assert_eq!(super::shrink(program, is_interesting).unwrap(), "culprit((1), (z))\n");
    }
}
