use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// The first match and then its captures, as text.
fn find(subject: &str, pattern: &str) -> Result<Option<Vec<String>>, PatternError> {
    let pattern = compiled(pattern.as_bytes(), Caret::Anchors).unwrap();
    let mut matcher = Matcher::new(&pattern);
    let Some(whole) = matcher.find(subject.as_bytes(), 0, None, &mut |_| true)? else { return Ok(None) };
    let captures = (0..pattern.capture_count()).map(|index| {
        Ok(match matcher.capture(index)? {
            Capture::Text(range) => subject[range].to_owned(),
            Capture::Position(offset) => format!("@{offset}"),
        })
    });
    std::iter::once(Ok(subject[whole].to_owned())).chain(captures).collect::<Result<_, _>>().map(Some)
}

#[test]
fn each_kind_of_item_matches() {
    for (subject, pattern, expected) in [
        ("key = 12;", "(%w+)%s*=%s*(%d+)", "key = 12|key|12"),
        ("  trim me \t", "^%s*(.-)%s*$", "  trim me \t|trim me"),
        ("a/b/c.lua", "^(.*)/()", "a/b/|a/b|@4"),
        ("f(a(b)c) d", "%b()", "(a(b)c)"),
        ("THE (quick) fox", "%f[%l]%a+", "quick"),
        ("say 'hi' \"x\"", "(['\"])(.-)%1", "'hi'|'|hi"),
        ("a]b-c", "[]-]b[b-]", "]b-"),
        ("x.yz$w", "%.yz$w", ".yz$w"),
        ("a]b", "a[]]b", "a]b"),
        ("aab", "a?a?ab", "aab"),
        ("ab ab", "%a+$", "ab"),
    ] {
        assert_eq!(find(subject, pattern).unwrap().unwrap().join("|"), expected, "{pattern}");
    }
}

#[test]
fn a_fault_is_an_error_only_when_it_is_reached() {
    for (pattern, error) in [
        ("a%", PatternError::EndsWithPercent),
        ("a[b", PatternError::MissingBracket),
        ("a[^]", PatternError::MissingBracket),
        ("a[%]", PatternError::MissingBracket),
        ("a%bx", PatternError::MissingBalanceArguments),
        ("a%fx", PatternError::MissingFrontierSet),
        ("a)", PatternError::UnopenedCapture),
        ("(a", PatternError::UnfinishedCapture),
        ("(a%1)", PatternError::InvalidReference(1)),
        ("a%0", PatternError::InvalidReference(0)),
        (&format!("a{}", "()".repeat(33)), PatternError::TooManyCaptures),
    ] {
        assert_eq!(find("a", pattern), Err(error), "{pattern}");
        assert_eq!(find("z", pattern), Ok(None), "{pattern}");
    }
}

#[test]
fn open_choices_are_bounded() {
    assert!(find(&"a".repeat(150), &".?".repeat(150)).unwrap().is_some());
    assert_eq!(find(&"a".repeat(300), &".?".repeat(300)), Err(PatternError::TooComplex));
}

#[test]
fn the_meter_stops_a_match_that_would_not_end() {
    let endless = compiled((".*a".repeat(15) + "b").as_bytes(), Caret::Anchors).unwrap();
    let mut total = 0;
    let outcome = Matcher::new(&endless).find(&[b'a'; 100], 0, None, &mut |work| {
        total += work;
        total < 100_000
    });
    assert_eq!(outcome, Err(PatternError::Stopped));
}

#[test]
fn the_cache_tells_the_meanings_of_a_caret_apart() {
    let source = b"^a";
    assert!(compiled(source, Caret::Anchors).unwrap().is_anchored());
    assert!(!compiled(source, Caret::IsLiteral).unwrap().is_anchored());
}

#[test]
fn the_cache_tells_apart_patterns_that_reuse_an_address() {
    for length in 1..=20 {
        let mut source = vec![b'a'; length];
        for place in 0..length {
            source[place] = b'b';
            assert_eq!(compiled(&source, Caret::Anchors).unwrap().source, source);
        }
    }
}

#[test]
fn plain_text_is_found_after_any_number_of_false_starts() {
    for offset in 0..20 {
        let haystack = "a".repeat(offset) + "ab";
        assert_eq!(find_plain(haystack.as_bytes(), b"ab"), Some(offset));
        assert_eq!(find_plain(haystack.as_bytes(), b"abc"), None);
    }
}

/// A class as it is written, and the bytes of the test's alphabet that it matches.
type Class = (&'static str, &'static str);
const CLASSES: [Class; 6] = [("a", "a"), ("b", "b"), (".", "ab1"), ("%a", "ab"), ("[^a]", "b1"), ("%d", "1")];

/// The manual's definition of repetition, with no shortcuts.
fn model(subject: &str, at: usize, items: &[(Class, &str)], to_end: bool) -> Option<usize> {
    let [((_, members), repeat), rest @ ..] = items else { return (!to_end || at == subject.len()).then_some(at) };
    let run = subject[at..].chars().take_while(|&letter| members.contains(letter)).count();
    let lengths: Vec<usize> = match *repeat {
        "*" => (0..=run).rev().collect(),
        "+" => (1..=run).rev().collect(),
        "-" => (0..=run).collect(),
        "?" => (0..=run.min(1)).rev().collect(),
        _ => (1..=run.min(1)).collect(),
    };
    lengths.into_iter().find_map(|length| model(subject, at + length, rest, to_end))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn shortcuts_change_no_match(
        subject in prop::collection::vec(prop::sample::select(&['a', 'b', '1'][..]), 0..10),
        items in prop::collection::vec(
            (prop::sample::select(&CLASSES[..]), prop::sample::select(&["", "", "*", "+", "-", "?"][..])),
            0..6,
        ),
        to_end: bool,
    ) {
        let subject = String::from_iter(subject);
        let written: String = items.iter().flat_map(|&((class, _), repeat)| [class, repeat]).collect();
        let expected = (0..=subject.len()).find_map(|start| {
            let text = &subject[start..model(&subject, start, &items, to_end)?];
            Some(vec![text.to_owned(), format!("@{start}")])
        });
        prop_assert_eq!(find(&subject, &format!("(){written}{}", if to_end { "$" } else { "" })), Ok(expected));
    }
}
