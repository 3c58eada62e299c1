//! Encodes DispatchStreamResponse messages around outputs that are already encoded.

use std::collections::VecDeque;

use actorpool_proto::v1::{DispatchStreamResponse, StreamReply, stream_reply};
use prost::encoding::{encode_varint, encoded_len_varint, message};

use crate::{failure::Failure, rpc::codec::Reply};

/// Well below the 4 MiB that most clients accept. A single larger reply goes alone.
const MESSAGE_BYTES: usize = 256 << 10;

const REPLIES: u32 = 1;
const REPLIES_KEY: u8 = 1 << 3 | 2;
const ID_KEY: u8 = 1 << 3;
const STREAM_OUTPUT_KEY: u8 = 2 << 3 | 2;

pub(super) fn closing() -> Reply {
    Reply::of(&DispatchStreamResponse { replies: Vec::new(), closing: true })
}

#[derive(Default)]
pub(super) struct Replies {
    messages: VecDeque<Vec<u8>>,
}

impl Replies {
    /// `field` is the output as a job encodes it: a one-byte key, its length and its bytes.
    pub(super) fn push_output(&mut self, id: u64, field: &[u8]) {
        let len = 1 + encoded_len_varint(id) + field.len();
        let buffer = self.room_for(len);
        buffer.push(REPLIES_KEY);
        encode_varint(len as u64, buffer);
        buffer.push(ID_KEY);
        encode_varint(id, buffer);
        buffer.push(STREAM_OUTPUT_KEY);
        buffer.extend_from_slice(&field[1..]);
    }

    pub(super) fn push_failure(&mut self, id: u64, failure: &Failure) {
        let outcome = Some(stream_reply::Outcome::Failure(failure.into()));
        let reply = StreamReply { id, outcome };
        message::encode(REPLIES, &reply, self.room_for(message::encoded_len(REPLIES, &reply)));
    }

    fn room_for(&mut self, bytes: usize) -> &mut Vec<u8> {
        if self.messages.back().is_none_or(|last| last.len() + bytes > MESSAGE_BYTES) {
            self.messages.push_back(Vec::with_capacity(bytes.max(1024) + 16));
        }
        self.messages.back_mut().expect("a message was just added")
    }

    pub(super) fn has_full_message(&self) -> bool {
        self.messages.len() > 1
    }

    pub(super) fn take_message(&mut self) -> Option<Reply> {
        Some(Reply::new([self.messages.pop_front()?], &(), None))
    }
}
