//! Numbers, booleans, strings and enums, between their text and the wire.

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Buf;
use prost::encoding::{WireType, decode_varint};
use prost_reflect::Kind;
use serde::Serialize;

use super::{Error, invalid, output::Output};

/// The characters that are converted at a time.
const BASE64_STEP: usize = 1024;

/// A value as the wire has it.
#[derive(Clone, Copy)]
pub(super) enum Scalar<'a> {
    Varint(u64),
    Fixed32(u32),
    Fixed64(u64),
    Text(&'a str),
}

impl<'a> Scalar<'a> {
    /// Reads the usual spelling of a value. Any other, and every mistake, is left to prost-reflect.
    #[inline]
    pub(super) fn parse(kind: &Kind, json: &'a str) -> Option<Self> {
        let string = unquoted(json);
        let wide = string.unwrap_or(json);
        let zigzag = |number: i64| Self::Varint((number << 1 ^ number >> 63) as u64);
        // Beyond this, whether it was written as an integer decides how it is rounded.
        let is_usual = |it: &f64| it.abs() < 1e15 && it.to_bits() != (-0.0_f64).to_bits();
        let real = || json.parse::<f64>().ok().filter(is_usual);
        Some(match kind {
            Kind::Uint32 => Self::Varint(json.parse::<u32>().ok()?.into()),
            Kind::Int32 => Self::Varint(i64::from(json.parse::<i32>().ok()?) as u64),
            Kind::Sint32 => zigzag(json.parse::<i32>().ok()?.into()),
            Kind::Fixed32 => Self::Fixed32(json.parse().ok()?),
            Kind::Sfixed32 => Self::Fixed32(json.parse::<i32>().ok()? as u32),
            Kind::Uint64 => Self::Varint(wide.parse().ok()?),
            Kind::Int64 => Self::Varint(wide.parse::<i64>().ok()? as u64),
            Kind::Sint64 => zigzag(wide.parse().ok()?),
            Kind::Fixed64 => Self::Fixed64(wide.parse().ok()?),
            Kind::Sfixed64 => Self::Fixed64(wide.parse::<i64>().ok()? as u64),
            Kind::Float => {
                let float = real()? as f32;
                Self::Fixed32(is_usual(&float.into()).then_some(float.to_bits())?)
            }
            Kind::Double => Self::Fixed64(real()?.to_bits()),
            Kind::Bool => Self::Varint(json.parse::<bool>().ok()?.into()),
            Kind::String => Self::Text(string.filter(|it| !it.contains('\\'))?),
            Kind::Bytes | Kind::Enum(_) | Kind::Message(_) => return None,
        })
    }

    pub(super) fn is_default(self) -> bool {
        matches!(self, Self::Varint(0) | Self::Fixed32(0) | Self::Fixed64(0) | Self::Text(""))
    }

    pub(super) fn wire_type(self) -> WireType {
        match self {
            Self::Varint(_) => WireType::Varint,
            Self::Fixed32(_) => WireType::ThirtyTwoBit,
            Self::Fixed64(_) => WireType::SixtyFourBit,
            Self::Text(_) => WireType::LengthDelimited,
        }
    }
}

fn unquoted(json: &str) -> Option<&str> {
    json.strip_prefix('"')?.strip_suffix('"')
}

impl Output<'_> {
    /// Writes a value to the wire, without its key.
    #[inline]
    pub(super) fn encode(&mut self, value: Scalar) -> Result<(), Error> {
        match value {
            Scalar::Varint(number) => self.varint(number),
            Scalar::Fixed32(bits) => self.put(&bits.to_le_bytes()),
            Scalar::Fixed64(bits) => self.put(&bits.to_le_bytes()),
            Scalar::Text(text) => {
                self.varint(text.len() as u64)?;
                self.put(text.as_bytes())
            }
        }
    }

    /// Writes to the wire the length and the bytes of a string of padded base64, and returns false
    /// for anything else.
    pub(super) fn decode_base64(&mut self, json: &str) -> Result<bool, Error> {
        let Some(text) = unquoted(json).filter(|it| !it.is_empty() && it.len() % 4 == 0) else {
            return Ok(false);
        };
        let len = text.trim_end_matches('=').len() * 3 / 4;
        self.varint(len as u64)?;
        self.reserve(len)?;
        let (end, mut bytes) = (self.bytes.len() + len, [0; BASE64_STEP / 4 * 3]);
        for part in text.as_bytes().chunks(BASE64_STEP) {
            let Ok(len) = BASE64_STANDARD.decode_slice(part, &mut bytes) else { return Ok(false) };
            self.put(&bytes[..len])?;
        }
        Ok(self.bytes.len() == end)
    }

    /// Writes as JSON the value of a field that is not on the wire.
    pub(super) fn zero(&mut self, kind: &Kind) -> Result<(), Error> {
        let len = match kind.wire_type() {
            WireType::ThirtyTwoBit => 4,
            WireType::SixtyFourBit => 8,
            WireType::Varint => 1,
            _ => 0,
        };
        self.scalars(kind, &[0; 8][..len])
    }

    /// Writes as JSON the values in `wire`: one, or any number if they are packed.
    #[inline]
    pub(super) fn scalars(&mut self, kind: &Kind, mut wire: &[u8]) -> Result<(), Error> {
        match kind {
            Kind::String => self.json(&str::from_utf8(wire).map_err(invalid)?)?,
            Kind::Bytes => self.base64(wire)?,
            _ => {
                while !wire.is_empty() {
                    self.number(kind, &mut wire)?;
                    self.put(b",")?;
                }
                return Ok(());
            }
        }
        self.put(b",")
    }

    #[inline]
    fn number(&mut self, kind: &Kind, wire: &mut &[u8]) -> Result<(), Error> {
        let bits = match kind {
            Kind::Float | Kind::Fixed32 | Kind::Sfixed32 => {
                wire.try_get_u32_le().map_err(invalid)?.into()
            }
            Kind::Double | Kind::Fixed64 | Kind::Sfixed64 => {
                wire.try_get_u64_le().map_err(invalid)?
            }
            _ => decode_varint(wire).map_err(invalid)?,
        };
        let unzigzag = |bits: u64| (bits >> 1) as i64 ^ -((bits & 1) as i64);
        match kind {
            Kind::Uint32 | Kind::Fixed32 => self.json(&(bits as u32)),
            Kind::Int32 | Kind::Sfixed32 => self.json(&(bits as i32)),
            Kind::Sint32 => self.json(&unzigzag((bits as u32).into())),
            Kind::Uint64 | Kind::Fixed64 => self.quoted(&bits),
            Kind::Int64 | Kind::Sfixed64 => self.quoted(&(bits as i64)),
            Kind::Sint64 => self.quoted(&unzigzag(bits)),
            Kind::Float => self.real(f32::from_bits(bits as u32)),
            Kind::Double => self.real(f64::from_bits(bits)),
            Kind::Enum(names) if let Some(it) = names.get_value(bits as i32) => {
                self.json(&it.name())
            }
            Kind::Enum(_) => self.json(&(bits as i32)),
            _ => self.json(&(bits != 0)),
        }
    }

    #[inline]
    fn real(&mut self, number: impl Serialize + Into<f64> + Copy) -> Result<(), Error> {
        match number.into() {
            f64::INFINITY => self.json(&"Infinity"),
            f64::NEG_INFINITY => self.json(&"-Infinity"),
            wide if wide.is_nan() => self.json(&"NaN"),
            _ => self.json(&number),
        }
    }

    fn quoted(&mut self, number: &impl Serialize) -> Result<(), Error> {
        self.put(b"\"")?;
        self.json(number)?;
        self.put(b"\"")
    }

    fn base64(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let mut text = [0; BASE64_STEP];
        self.reserve(bytes.len().div_ceil(3) * 4 + 64)?;
        self.put(b"\"")?;
        for part in bytes.chunks(text.len() / 4 * 3) {
            let len = BASE64_STANDARD.encode_slice(part, &mut text).map_err(invalid)?;
            self.put(&text[..len])?;
        }
        self.put(b"\"")
    }
}
