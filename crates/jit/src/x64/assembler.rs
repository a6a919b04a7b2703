//! The few x86-64 instructions that the back end uses, each in its shortest encoding.

pub type Register = u8;

pub const RAX: Register = 0;
pub const RCX: Register = 1;
pub const RDX: Register = 2;
pub const RBX: Register = 3;
pub const RSI: Register = 6;
pub const RDI: Register = 7;
pub const R8: Register = 8;
pub const R15: Register = 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(u32);

/// What the ModRM byte can name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Location {
    Register(Register),
    /// The index comes with the logarithm of its scale.
    Memory {
        base: Register,
        index: Option<(Register, u8)>,
        offset: i32,
    },
    /// Only for an instruction without an immediate.
    Relative(Label),
}

pub fn at(base: Register, offset: i32) -> Location {
    Location::Memory { base, index: None, offset }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Byte,
    Dword,
    Qword,
}

#[derive(Clone, Copy)]
pub enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Compare = 7,
}

/// The instructions of one operand under the opcode `F7`.
#[derive(Clone, Copy)]
pub enum Unary {
    Negate = 3,
    WideMultiply = 4,
    SignedDivide = 7,
}

#[derive(Clone, Copy)]
pub enum Shift {
    Left = 4,
    Right = 5,
    RightSigned = 7,
}

/// A condition code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Flags(u8);

impl Flags {
    pub const BELOW: Flags = Flags(2);
    pub const ABOVE_EQUAL: Flags = Flags(3);
    pub const EQUAL: Flags = Flags(4);
    pub const ABOVE: Flags = Flags(7);
    pub const SIGN: Flags = Flags(8);
    pub const LESS: Flags = Flags(12);
    pub const GREATER_EQUAL: Flags = Flags(13);
    pub const LESS_EQUAL: Flags = Flags(14);
    pub const GREATER: Flags = Flags(15);
}

impl std::ops::Not for Flags {
    type Output = Flags;

    fn not(self) -> Flags {
        Flags(self.0 ^ 1)
    }
}

/// A scalar double instruction, as its prefix and the opcode after `0F`.
pub mod sse {
    pub const LOAD: [u8; 2] = [0xF2, 0x10];
    pub const STORE: [u8; 2] = [0xF2, 0x11];
    pub const COPY: [u8; 2] = [0, 0x28];
    pub const COMPARE: [u8; 2] = [0x66, 0x2E];
    pub const SQRT: [u8; 2] = [0xF2, 0x51];
    pub const AND: [u8; 2] = [0, 0x54];
    pub const XOR: [u8; 2] = [0, 0x57];
    pub const ADD: [u8; 2] = [0xF2, 0x58];
    pub const MUL: [u8; 2] = [0xF2, 0x59];
    pub const SUB: [u8; 2] = [0xF2, 0x5C];
    pub const DIV: [u8; 2] = [0xF2, 0x5E];
    /// These have a 64-bit general operand.
    pub const FROM_INTEGER: [u8; 2] = [0xF2, 0x2A];
    pub const TRUNCATE: [u8; 2] = [0xF2, 0x2C];
    pub const FROM_BITS: [u8; 2] = [0x66, 0x6E];
    pub const TO_BITS: [u8; 2] = [0x66, 0x7E];
}

#[derive(Default)]
pub struct Assembler {
    code: Vec<u8>,
    labels: Vec<Option<u32>>,
    /// Where each 32-bit distance ends, and what it leads to.
    uses: Vec<(u32, Label)>,
}

impl Assembler {
    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = Some(self.code.len() as u32);
    }

    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    pub fn offset_of(&self, label: Label) -> usize {
        self.labels[label.0 as usize].expect("the label is bound") as usize
    }

    pub fn finish(&mut self) -> Vec<u8> {
        for (end, label) in std::mem::take(&mut self.uses) {
            let distance = self.offset_of(label) as i32 - end as i32;
            self.code[end as usize - 4..end as usize].copy_from_slice(&distance.to_le_bytes());
        }
        std::mem::take(&mut self.code)
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.code.extend_from_slice(bytes);
    }

    fn distance(&mut self, label: Label) {
        self.bytes(&[0; 4]);
        self.uses.push((self.code.len() as u32, label));
    }

    pub fn align(&mut self, boundary: usize) {
        const NOPS: [&[u8]; 6] =
            [&[], &[0x90], &[0x66, 0x90], &[0x0F, 0x1F, 0], &[0x0F, 0x1F, 0x40, 0], &[0x0F, 0x1F, 0x44, 0, 0]];
        while !self.code.len().is_multiple_of(boundary) {
            self.bytes(NOPS[(boundary - self.code.len() % boundary).min(5)]);
        }
    }

    /// An instruction with a ModRM byte. `register` may be an extension of the opcode instead.
    fn encode(&mut self, size: Size, opcode: &[u8], register: Register, other: Location) {
        let (base, index) = match other {
            Location::Register(base) => (base, 0),
            Location::Memory { base, index, .. } => (base, index.map_or(0, |index| index.0)),
            Location::Relative(_) => (0, 0),
        };
        let rex = u8::from(size == Size::Qword) << 3 | (register >> 3) << 2 | (index >> 3) << 1 | base >> 3;
        // Without a prefix, the byte registers from 4 to 7 are the high halves of the first four.
        if rex != 0 || (size == Size::Byte && (register >= 4 || matches!(other, Location::Register(4..)))) {
            self.code.push(0x40 | rex);
        }
        self.bytes(opcode);
        let middle = (register & 7) << 3;
        match other {
            Location::Register(_) => self.code.push(0xC0 | middle | base & 7),
            Location::Relative(label) => {
                self.code.push(middle | 5);
                self.distance(label);
            }
            Location::Memory { index, offset, .. } => {
                let (mode, length) = match i8::try_from(offset) {
                    Ok(0) if base & 7 != 5 => (0, 0),
                    Ok(_) => (0x40, 1),
                    Err(_) => (0x80, 4),
                };
                match index.or((base & 7 == 4).then_some((4, 0))) {
                    Some((index, scale)) => self.bytes(&[mode | middle | 4, scale << 6 | (index & 7) << 3 | base & 7]),
                    None => self.code.push(mode | middle | base & 7),
                }
                self.bytes(&offset.to_le_bytes()[..length]);
            }
        }
    }

    /// Zero-extends.
    pub fn load(&mut self, size: Size, to: Register, from: Location) {
        match size {
            Size::Qword if from == Location::Register(to) => {}
            Size::Byte => {
                self.encode(if let Location::Register(_) = from { size } else { Size::Dword }, &[0x0F, 0xB6], to, from)
            }
            _ => self.encode(size, &[0x8B], to, from),
        }
    }

    pub fn load_16(&mut self, to: Register, from: Location) {
        self.encode(Size::Dword, &[0x0F, 0xB7], to, from);
    }

    pub fn copy(&mut self, to: Register, from: Register) {
        self.load(Size::Qword, to, Location::Register(from));
    }

    /// Leaves the flags alone.
    pub fn constant(&mut self, to: Register, bits: u64) {
        let fits = u32::try_from(bits).is_ok();
        if let (false, Ok(small)) = (fits, i32::try_from(bits as i64)) {
            return self.store_constant(Size::Qword, Location::Register(to), small);
        }
        self.code.extend(Some(u8::from(!fits) << 3 | to >> 3).filter(|&rex| rex != 0).map(|rex| 0x40 | rex));
        self.code.push(0xB8 | to & 7);
        self.bytes(&bits.to_le_bytes()[..if fits { 4 } else { 8 }]);
    }

    pub fn store(&mut self, size: Size, to: Location, from: Register) {
        self.encode(size, &[if size == Size::Byte { 0x88 } else { 0x89 }], from, to);
    }

    pub fn store_constant(&mut self, size: Size, to: Location, value: i32) {
        self.encode(size, &[if size == Size::Byte { 0xC6 } else { 0xC7 }], 0, to);
        self.bytes(&value.to_le_bytes()[..if size == Size::Byte { 1 } else { 4 }]);
    }

    pub fn address(&mut self, to: Register, of: Location) {
        if of == at(to, 0) {
            return;
        }
        self.encode(Size::Qword, &[0x8D], to, of);
    }

    /// `left = left op right`
    pub fn alu(&mut self, op: Alu, size: Size, left: Register, right: Location) {
        self.encode(size, &[(op as u8) << 3 | if size == Size::Byte { 2 } else { 3 }], left, right);
    }

    pub fn compare_memory(&mut self, size: Size, left: Location, right: Register) {
        self.encode(size, &[if size == Size::Byte { 0x38 } else { 0x39 }], right, left);
    }

    pub fn alu_constant(&mut self, op: Alu, size: Size, left: Location, right: i32) {
        let (opcode, length) = match i8::try_from(right) {
            _ if size == Size::Byte => (0x80, 1),
            Ok(_) => (0x83, 1),
            Err(_) => (0x81, 4),
        };
        self.encode(
            if size == Size::Byte && !matches!(left, Location::Register(_)) { Size::Dword } else { size },
            &[opcode],
            op as u8,
            left,
        );
        self.bytes(&right.to_le_bytes()[..length]);
    }

    pub fn test(&mut self, size: Size, left: Location, right: Register) {
        self.encode(size, &[if size == Size::Byte { 0x84 } else { 0x85 }], right, left);
    }

    pub fn test_constant(&mut self, size: Size, left: Location, mask: u32) {
        self.encode(size, &[if size == Size::Byte { 0xF6 } else { 0xF7 }], 0, left);
        self.bytes(&mask.to_le_bytes()[..if size == Size::Byte { 1 } else { 4 }]);
    }

    pub fn unary(&mut self, op: Unary, operand: Register) {
        self.encode(Size::Qword, &[0xF7], op as u8, Location::Register(operand));
    }

    pub fn multiply(&mut self, left: Register, right: Location) {
        self.encode(Size::Qword, &[0x0F, 0xAF], left, right);
    }

    pub fn multiply_constant(&mut self, to: Register, left: Register, right: i32) {
        self.encode(Size::Qword, &[0x69], to, Location::Register(left));
        self.bytes(&right.to_le_bytes());
    }

    /// Fills `rdx` with the sign of `rax`.
    pub fn extend_sign(&mut self) {
        self.bytes(&[0x48, 0x99]);
    }

    /// By `cl` if no distance is given.
    pub fn shift(&mut self, op: Shift, operand: Register, distance: Option<u8>) {
        self.encode(
            Size::Qword,
            &[if distance.is_some() { 0xC1 } else { 0xD3 }],
            op as u8,
            Location::Register(operand),
        );
        self.code.extend(distance);
    }

    pub fn copy_if(&mut self, flags: Flags, to: Register, from: Register) {
        self.encode(Size::Qword, &[0x0F, 0x40 | flags.0], to, Location::Register(from));
    }

    pub fn sse(&mut self, [prefix, opcode]: [u8; 2], register: Register, other: Location) {
        let is_wide = [sse::FROM_INTEGER, sse::TRUNCATE, sse::FROM_BITS, sse::TO_BITS].contains(&[prefix, opcode]);
        self.code.extend((prefix != 0).then_some(prefix));
        self.encode(if is_wide { Size::Qword } else { Size::Dword }, &[0x0F, opcode], register, other);
    }

    /// Makes `left` all ones if it equals `right`, and otherwise zero.
    pub fn float_equality_mask(&mut self, left: Register, right: Register) {
        self.sse([0xF2, 0xC2], left, Location::Register(right));
        self.code.push(0);
    }

    pub fn round(&mut self, to: Register, from: Register, upwards: bool) {
        self.code.push(0x66);
        self.encode(Size::Dword, &[0x0F, 0x3A, 0x0B], to, Location::Register(from));
        self.code.push(if upwards { 10 } else { 9 });
    }

    pub fn jump(&mut self, label: Label) {
        self.code.push(0xE9);
        self.distance(label);
    }

    pub fn jump_if(&mut self, flags: Flags, label: Label) {
        self.bytes(&[0x0F, 0x80 | flags.0]);
        self.distance(label);
    }

    /// Starts a jump over fewer than 128 bytes, which [`Assembler::land`] ends.
    #[must_use]
    pub fn skip_if(&mut self, flags: Flags) -> usize {
        self.bytes(&[0x70 | flags.0, 0]);
        self.code.len()
    }

    pub fn land(&mut self, skip: usize) {
        self.code[skip - 1] = i8::try_from(self.code.len() - skip).expect("a skip is short") as u8;
    }

    pub fn jump_through(&mut self, target: Location) {
        self.encode(Size::Dword, &[0xFF], 4, target);
    }

    pub fn call(&mut self, label: Label) {
        self.code.push(0xE8);
        self.distance(label);
    }

    pub fn call_through(&mut self, target: Location) {
        self.encode(Size::Dword, &[0xFF], 2, target);
    }

    pub fn push(&mut self, value: Location) {
        match value {
            Location::Register(register @ 0..8) => self.code.push(0x50 | register),
            _ => self.encode(Size::Dword, &[0xFF], 6, value),
        }
    }

    /// Into one of the first eight registers, in one byte.
    pub fn pop(&mut self, register: Register) {
        self.code.push(0x58 | register);
    }

    pub fn leave(&mut self) {
        self.code.push(0xC3);
    }
}
