//! The bodies of structs, unions and enums, laid out as the platform's C compilers do.

use foldhash::HashMap;
use perilune_platform::c_library::{HAS_MICROSOFT_BIT_FIELDS, IS_APPLE_ARM};

use super::{DEEPEST, Kind, LARGEST_SIZE, Length, Name, TypeId, Types};
use crate::problem::UNSIZED;
use crate::scalar::{Bits, Scalar};

/// Whether a bit field without a name aligns its record as any other field does, even if it has no bits.
const UNNAMED_BITS_ALIGN: bool = cfg!(target_arch = "aarch64") && !IS_APPLE_ARM;

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub ctype: TypeId,
    pub offset: u32,
    pub bits: Option<Bits>,
}

impl Field {
    /// A value of a type that is part of nothing else.
    #[inline]
    pub fn whole(ctype: TypeId) -> Field {
        Field { ctype, offset: 0, bits: None }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Member {
    Field(Field),
    /// A `static const`, or a constant of an enum that is declared inside.
    Constant(i64, TypeId),
}

pub struct Record {
    pub is_union: bool,
    pub size: u32,
    pub alignment: u32,
    /// What its fields alone ask for, without an attribute of its own.
    pub natural_alignment: u32,
    /// In order. One without a name is a struct or a union whose own fields count as this one's.
    pub fields: Vec<(Option<Name>, Field)>,
    /// The bytes that bit fields without a name take up, which matter only to a calling convention.
    pub padding: Vec<std::ops::Range<u32>>,
    /// By name, with those of the fields that have none.
    pub members: HashMap<Name, Member>,
    /// The size of an element of the `[?]` array that it ends with.
    pub variable_element: Option<u32>,
    pub has_const_field: bool,
    /// How deeply arrays and records nest in it.
    depth: u8,
}

pub struct Enumeration {
    pub underlying: Scalar,
    pub constants: HashMap<Name, i64>,
}

impl Enumeration {
    /// An enum is as large as an `int` unless it is packed or needs more, and has a sign only if it needs one.
    pub fn new(constants: HashMap<Name, i64>, is_packed: bool) -> Enumeration {
        let is_signed = constants.values().any(|&value| value < 0);
        let sizes = if is_packed { &[1, 2, 4][..] } else { &[4] };
        let mut candidates = sizes.iter().map(|&size| Scalar::integer(size, is_signed));
        let holds_all = |scalar: &Scalar| constants.values().all(|&value| scalar.wrap(value) == value);
        Enumeration { underlying: candidates.find(holds_all).unwrap_or(Scalar::integer(8, is_signed)), constants }
    }
}

/// A field as it is written.
pub struct Declared {
    pub name: Option<Name>,
    pub ctype: TypeId,
    pub width: Option<u8>,
    pub is_packed: bool,
    pub alignment: Option<u32>,
}

/// What is said of a whole record.
#[derive(Clone, Copy)]
pub struct Packing {
    pub is_packed: bool,
    pub alignment: Option<u32>,
    /// From `#pragma pack`: the most that any field is aligned to.
    pub limit: Option<u32>,
}

impl Packing {
    fn alignment_of(self, field: &Declared, natural: u32) -> u32 {
        let own = if self.is_packed || field.is_packed { 1 } else { natural };
        self.limited(own.max(field.alignment.unwrap_or(1)))
    }

    fn limited(self, alignment: u32) -> u32 {
        alignment.min(self.limit.unwrap_or(u32::MAX))
    }
}

fn round_up(bit: u64, alignment: u32) -> u64 {
    bit.next_multiple_of(8 * u64::from(alignment))
}

struct Builder<'a> {
    types: &'a Types,
    packing: Packing,
    record: Record,
    /// The first bit after the fields so far.
    end: u64,
    /// In Microsoft's layout, the unit that the last field is in, if that is a bit field.
    unit: Option<Unit>,
}

/// An integer that bit fields of its size share.
#[derive(Clone, Copy)]
struct Unit {
    offset: u32,
    size: u32,
    bits_taken: u8,
}

impl Builder<'_> {
    fn next_bit(&self) -> u64 {
        if self.record.is_union { 0 } else { self.end }
    }

    fn align_to(&mut self, alignment: u32) {
        self.record.alignment = self.record.alignment.max(alignment);
        self.record.natural_alignment = self.record.natural_alignment.max(alignment);
    }

    fn add_plain(&mut self, declared: Declared) -> Result<(), &'static str> {
        self.unit = None;
        let types = self.types;
        let size = match types.kind(declared.ctype) {
            Kind::Array { length: Length::Unknown, .. } => 0,
            Kind::Array { element, length: Length::Variable } if !self.record.is_union => {
                self.record.variable_element = types.size(element);
                0
            }
            _ => types.size(declared.ctype).ok_or(UNSIZED)?,
        };
        let alignment = self.packing.alignment_of(&declared, types.alignment(declared.ctype));
        let start = round_up(self.next_bit(), alignment);
        self.end = self.end.max(start + 8 * u64::from(size));
        self.align_to(alignment);
        let offset = u32::try_from(start / 8).ok().filter(|&offset| offset <= LARGEST_SIZE).ok_or(UNSIZED)?;
        self.add(declared.name, Field { ctype: declared.ctype, offset, bits: None });
        Ok(())
    }

    /// A bit field starts at the next free bit, unless it would then lie across a boundary of its type's alignment.
    fn add_bits(&mut self, declared: Declared, width: u8) -> Result<(), &'static str> {
        let size = self.types.size(declared.ctype).ok_or(UNSIZED)?;
        let natural = self.types.alignment(declared.ctype);
        let mut start = self.next_bit();
        if width == 0 {
            self.end = self.end.max(round_up(start, natural));
            if UNNAMED_BITS_ALIGN {
                self.align_to(natural);
            }
            return Ok(());
        }
        if let Some(alignment) = declared.alignment {
            start = round_up(start, self.packing.limited(alignment));
        }
        let is_tight = self.packing.is_packed || declared.is_packed || self.packing.limit.is_some();
        let unit = 8 * u64::from(natural);
        if !is_tight && start % unit + u64::from(width) > 8 * u64::from(size) {
            start = round_up(start, natural);
        }
        let end = start + u64::from(width);
        self.end = self.end.max(end);
        let first_byte = if is_tight { start / 8 } else { start / unit * u64::from(natural) };
        let offset = u32::try_from(first_byte).ok().filter(|&offset| offset <= LARGEST_SIZE).ok_or(UNSIZED)?;
        let alignment = match self.packing.limit {
            Some(limit) => natural.max(declared.alignment.unwrap_or(1)).min(limit),
            None => self.packing.alignment_of(&declared, natural),
        };
        if declared.name.is_some() || UNNAMED_BITS_ALIGN {
            self.align_to(alignment);
        }
        if declared.name.is_none() {
            self.record.padding.push((start / 8) as u32..end.div_ceil(8) as u32);
            return Ok(());
        }
        let position = (start - 8 * first_byte) as u8;
        let bytes = if is_tight || natural < size { (position + width).div_ceil(8) } else { size as u8 };
        self.add(declared.name, Field { ctype: declared.ctype, offset, bits: Some(Bits { position, width, bytes }) });
        Ok(())
    }

    /// In Microsoft's layout, a bit field joins the one before if their types have one size and there is room. Otherwise
    /// it starts a unit, which is placed as a plain field would be.
    fn add_bits_in_unit(&mut self, declared: Declared, width: u8) -> Result<(), &'static str> {
        let size = self.types.size(declared.ctype).ok_or(UNSIZED)?;
        let natural = self.types.alignment(declared.ctype);
        let alignment = self.packing.alignment_of(&declared, natural);
        let unit = self.unit.take();
        let before = if self.record.is_union { None } else { unit };
        if width == 0 && before.is_none() {
            return Ok(());
        }
        let start = round_up(self.next_bit(), alignment);
        if width == 0 {
            self.align_to(self.packing.limited(natural));
            self.end = start;
            return Ok(());
        }
        self.align_to(alignment);
        // A union that is packed may end before the unit would.
        let bytes = if self.record.is_union && alignment < size { width.div_ceil(8) } else { size as u8 };
        let unit = match before {
            Some(unit) if unit.size == size && u32::from(unit.bits_taken + width) <= 8 * size => unit,
            _ => {
                self.end = self.end.max(start + 8 * u64::from(bytes));
                let offset = u32::try_from(start / 8).ok().filter(|&offset| offset <= LARGEST_SIZE).ok_or(UNSIZED)?;
                Unit { offset, size, bits_taken: 0 }
            }
        };
        self.unit = Some(Unit { bits_taken: unit.bits_taken + width, ..unit });
        if declared.name.is_some() {
            let bits = Bits { position: unit.bits_taken, width, bytes };
            self.add(declared.name, Field { ctype: declared.ctype, offset: unit.offset, bits: Some(bits) });
        }
        Ok(())
    }

    /// Of two members with one name, the first is found.
    fn add(&mut self, name: Option<Name>, field: Field) {
        let types = self.types;
        let record = &mut self.record;
        let inner = types.record_of(types.leaf(field.ctype));
        let arrays = if types.leaf(field.ctype) == field.ctype { 0 } else { types.depth(field.ctype) };
        record.depth = record.depth.max(1 + arrays + inner.as_ref().map_or(0, |inner| inner.depth));
        let is_reference = matches!(types.kind(field.ctype), Kind::Reference(_));
        record.has_const_field |= !is_reference && !types.is_assignable(field.ctype);
        if let Some(name) = &name {
            record.members.entry(name.clone()).or_insert(Member::Field(field));
        } else if let Some(inner) = inner {
            for (name, mut member) in inner.members.iter().map(|(name, &member)| (name.clone(), member)) {
                if let Member::Field(nested) = &mut member {
                    nested.offset += field.offset;
                    nested.ctype = types.qualified(nested.ctype, types.qualifiers(field.ctype));
                }
                record.members.entry(name).or_insert(member);
            }
        }
        record.fields.push((name, field));
    }
}

impl Record {
    pub fn lay_out(
        types: &Types,
        is_union: bool,
        fields: Vec<Declared>,
        constants: HashMap<Name, Member>,
        packing: Packing,
    ) -> Result<Record, &'static str> {
        let record = Record {
            is_union,
            size: 0,
            alignment: packing.alignment.unwrap_or(1),
            natural_alignment: 1,
            fields: Vec::with_capacity(fields.len()),
            padding: Vec::new(),
            members: constants,
            variable_element: None,
            has_const_field: false,
            depth: 0,
        };
        let mut builder = Builder { types, packing, record, end: 0, unit: None };
        for field in fields {
            if builder.record.variable_element.is_some() {
                return Err("only the last field may have a variable length");
            }
            match field.width {
                Some(width) if HAS_MICROSOFT_BIT_FIELDS => builder.add_bits_in_unit(field, width)?,
                Some(width) => builder.add_bits(field, width)?,
                None => builder.add_plain(field)?,
            }
        }
        let Builder { mut record, end, .. } = builder;
        let size = round_up(end, record.alignment) / 8;
        record.size = u32::try_from(size).ok().filter(|&size| size <= LARGEST_SIZE).ok_or(UNSIZED)?;
        if record.depth > DEEPEST { Err(crate::parser::TOO_DEEP) } else { Ok(record) }
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        /// What a name and its counts are likely to take.
        const NAME: usize = 32;
        size_of::<Record>()
            + self.fields.len() * (size_of::<(Name, Field)>() + NAME)
            + self.members.capacity() * size_of::<(Name, Member)>()
    }
}
