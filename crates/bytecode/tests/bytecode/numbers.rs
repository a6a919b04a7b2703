//! The rules for numbers, at their corners.

use perilune_bytecode::number::Number::{Float, Integer};
use perilune_bytecode::number::{self, ArithError, NumberText, arith, parse};
use perilune_bytecode::{ArithOp, Version};

const TWO_63: f64 = 9_223_372_036_854_775_808.0;

#[test]
fn division_rounds_down() {
    for (left, right, quotient, remainder) in
        [(7, 2, 3, 1), (-7, 2, -4, 1), (7, -2, -4, -1), (-7, -2, 3, -1), (-6, 2, -3, 0), (i64::MIN, -1, i64::MIN, 0)]
    {
        assert_eq!((number::floor_div(left, right), number::modulo(left, right)), (quotient, remainder));
    }
    assert_eq!(number::float_floor_div(-7.0, 2.0), -4.0);
    assert_eq!(number::float_modulo(-7.5, 2.0), 0.5);
    assert_eq!(number::float_modulo(1.0, f64::INFINITY), 1.0);
    assert_eq!(number::float_modulo(1.0, f64::NEG_INFINITY), f64::NEG_INFINITY);
    assert_eq!(number::float_modulo(-1e-200, 1e-100), 1e-100);
}

#[test]
fn shifts_are_logical_and_go_both_ways() {
    for (bits, distance, left, right) in
        [(-1, 1, -2, i64::MAX), (1, 63, i64::MIN, 0), (-1, 64, 0, 0), (4, -1, 2, 8), (-1, i64::MIN, 0, 0)]
    {
        assert_eq!((number::shift_left(bits, distance), number::shift_right(bits, distance)), (left, right));
    }
}

#[test]
fn operators_pick_a_type_or_fail() {
    assert_eq!(arith(ArithOp::Add, Integer(i64::MAX), Integer(1)), Ok(Integer(i64::MIN)));
    assert_eq!(arith(ArithOp::Div, Integer(4), Integer(2)), Ok(Float(2.0)));
    assert_eq!(arith(ArithOp::Pow, Integer(2), Integer(-1)), Ok(Float(0.5)));
    assert_eq!(arith(ArithOp::Or, Float(2.0), Integer(1)), Ok(Integer(3)));
    assert_eq!(arith(ArithOp::FloorDiv, Float(1.0), Integer(0)), Ok(Float(f64::INFINITY)));
    assert_eq!(arith(ArithOp::FloorDiv, Integer(1), Integer(0)), Err(ArithError::DivideByZero));
    assert_eq!(arith(ArithOp::Mod, Integer(1), Integer(0)), Err(ArithError::ModuloByZero));
    for inexact in [0.5, TWO_63, f64::NAN, f64::NEG_INFINITY] {
        assert_eq!(arith(ArithOp::And, Float(inexact), Integer(1)), Err(ArithError::NoIntegerRepresentation));
    }
    assert_eq!(number::float_to_integer(-TWO_63), Some(i64::MIN));
}

#[test]
fn mixed_comparison_is_exact() {
    let two_53 = 1 << 53;
    let rising = [
        Float(f64::NEG_INFINITY),
        Float(-TWO_63),
        Integer(i64::MIN + 1),
        Float(-0.5),
        Integer(0),
        Float(two_53 as f64),
        Integer(two_53 + 1),
        Float((two_53 + 2) as f64),
        Integer(i64::MAX),
        Float(TWO_63),
    ];
    let relations =
        |left, right| (number::less(left, right), number::less_equal(left, right), number::equal(left, right));
    for (i, left) in rising.into_iter().enumerate() {
        for (j, right) in rising.into_iter().enumerate() {
            assert_eq!(relations(left, right), (i < j, i <= j, i == j), "{left:?} and {right:?}");
        }
        assert_eq!([relations(left, Float(f64::NAN)), relations(Float(f64::NAN), left)], [(false, false, false); 2]);
    }
    assert!(number::equal(Integer(i64::MIN), Float(-TWO_63)));
}

#[test]
fn numerals_are_read() {
    for (text, number) in [
        (" \t\x0b10\r\n", Integer(10)),
        ("+1", Integer(1)),
        ("-9223372036854775808", Integer(i64::MIN)),
        ("9223372036854775808", Float(TWO_63)),
        ("0x1ffffffffffffffff", Integer(-1)),
        ("-0XA", Integer(-10)),
        ("5.", Float(5.0)),
        ("-.5E+1", Float(-5.0)),
        ("1e999", Float(f64::INFINITY)),
        ("0x.8", Float(0.5)),
        ("0x1p-1074", Float(5e-324)),
        ("0x1p-1075", Float(0.0)),
        ("0x1.00000000000000000001p-1075", Float(5e-324)),
        ("0x1.00000000000008p0", Float(1.0)),
        ("0x1.0000000000000800000001p0", Float(1.0 + f64::EPSILON)),
        ("0x1.fffffffffffffp1023", Float(f64::MAX)),
        ("0x1.fffffffffffff8p1023", Float(f64::INFINITY)),
        ("0x0p99999999999999999999", Float(0.0)),
    ] {
        assert_eq!(parse(text.as_bytes()), Some(number), "{text}");
    }
    for text in
        ["", " ", ".", "-", "- 1", "--1", "1 2", "1e", "e1", "0x", "0x.p1", "0x1p", "0x1.1.1", "inf", "nan", "1\0"]
    {
        assert_eq!(parse(text.as_bytes()), None, "{text}");
    }
}

#[test]
fn numbers_are_written() {
    for (number, in_54, in_55) in [
        (Integer(i64::MIN), "-9223372036854775808", "-9223372036854775808"),
        (Float(-0.0), "-0.0", "-0.0"),
        (Float(100.0), "100.0", "100.0"),
        (Float(0.1), "0.1", "0.1"),
        (Float(0.1 + 0.2), "0.3", "0.30000000000000004"),
        (Float(0.9999999999999999), "1.0", "0.99999999999999989"),
        (Float(1e14), "1e+14", "100000000000000.0"),
        (Float(1e15), "1e+15", "1e+15"),
        (Float(9007199254740992.0), "9.007199254741e+15", "9007199254740992.0"),
        (Float(1234567890123.25), "1234567890123.2", "1234567890123.25"),
        (Float(12345678901234.5), "12345678901234.0", "12345678901234.5"),
        (Float(0.0001), "0.0001", "0.0001"),
        (Float(0.00001), "1e-05", "1e-05"),
        (Float(-f64::MAX), "-1.7976931348623e+308", "-1.7976931348623157e+308"),
        (Float(5e-324), "4.9406564584125e-324", "4.94065645841247e-324"),
        (Float(f64::NEG_INFINITY), "-inf", "-inf"),
        (Float(f64::NAN.copysign(-1.0)), "-nan", "-nan"),
    ] {
        let texts = [Version::Lua54, Version::Lua55].map(|version| NumberText::new(number, version).to_string());
        assert_eq!(texts, [in_54, in_55]);
    }
}

#[test]
fn floats_are_rounded_as_the_standard_library_rounds_them() {
    for step in 1..20_000_u64 {
        let scattered = step.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let float = (scattered >> 11) as f64 * 2_f64.powi((step % 80) as i32 - 72);
        let read_back = |version| parse(NumberText::new(Float(float), version).as_bytes());
        assert_eq!(read_back(Version::Lua54), format!("{float:.13e}").parse().ok().map(Float));
        assert_eq!(read_back(Version::Lua55), Some(Float(float)));
    }
}
