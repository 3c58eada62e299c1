use bytes::Bytes;

use crate::{Error, Result};

/// What a handle sends and receives: any prost message that knows its name, or [`Encoded`].
pub trait Payload: Sized + Send + 'static {
    /// The message's full name, to check against the server's. `None` matches any.
    fn type_name() -> Option<String>;

    /// Appends its bytes.
    fn append_to(&self, buffer: &mut Vec<u8>);

    /// Reads it from the server's bytes.
    fn from_bytes(bytes: Bytes) -> Result<Self>;
}

impl<M: prost::Message + prost::Name + Default + 'static> Payload for M {
    fn type_name() -> Option<String> {
        Some(M::full_name())
    }

    fn append_to(&self, buffer: &mut Vec<u8>) {
        buffer.reserve(self.encoded_len());
        self.encode_raw(buffer);
    }

    fn from_bytes(bytes: Bytes) -> Result<Self> {
        M::decode(bytes).map_err(|error| {
            Error::wrong_type(format_args!("the reply is not a {}: {error}", M::full_name()))
        })
    }
}

/// A serialized message, for programs that learn their types at run time.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Encoded(pub Bytes);

impl Payload for Encoded {
    fn type_name() -> Option<String> {
        None
    }

    fn append_to(&self, buffer: &mut Vec<u8>) {
        buffer.extend_from_slice(&self.0);
    }

    fn from_bytes(bytes: Bytes) -> Result<Self> {
        Ok(Self(bytes))
    }
}

pub(crate) fn encode(payload: &impl Payload) -> Bytes {
    let mut buffer = Vec::new();
    payload.append_to(&mut buffer);
    buffer.into()
}

/// Fails unless `P` is the message that the server has for the `role` of `owner`.
pub(crate) fn check_type<P: Payload>(owner: &str, role: &str, expected: &str) -> Result<()> {
    match P::type_name() {
        _ if expected.is_empty() => Err(Error::wrong_type(format_args!("{owner} takes no {role}"))),
        Some(given) if given != expected => {
            Err(Error::wrong_type(format_args!("the {role} of {owner} is {expected}, not {given}")))
        }
        _ => Ok(()),
    }
}
