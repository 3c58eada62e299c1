use std::fmt;

/// An I/O thread hashes this much before it lets other calls go on.
const HASH_STEP_BYTES: usize = 256 << 10;

/// The start of the BLAKE3 hash of a context's type name and bytes, or of its base's id and its
/// patch, so replicas agree on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ContextId(u128);

impl ContextId {
    pub(super) async fn of(kind: &str, base: Option<Self>, source: &[u8]) -> Self {
        let mut hasher = Self::hasher(kind, base);
        for (index, step) in source.chunks(HASH_STEP_BYTES).enumerate() {
            if index > 0 {
                tokio::task::yield_now().await;
            }
            hasher.update(step);
        }
        Self::finish(&hasher)
    }

    /// For a pool thread, which has no calls to make way for.
    pub(super) fn in_one_step(kind: &str, base: Option<Self>, source: &[u8]) -> Self {
        Self::finish(Self::hasher(kind, base).update(source))
    }

    fn hasher(kind: &str, base: Option<Self>) -> blake3::Hasher {
        blake3::Hasher::new_keyed(&match base {
            None => blake3::hash(kind.as_bytes()).into(),
            Some(base) => blake3::derive_key("actorpool context patch", &base.0.to_be_bytes()),
        })
    }

    fn finish(hasher: &blake3::Hasher) -> Self {
        let mut start = [0; 16];
        hasher.finalize_xof().fill(&mut start);
        Self(u128::from_be_bytes(start))
    }

    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        // `from_str_radix` would take a sign.
        let digits =
            str::from_utf8(text).ok().filter(|it| it.len() == 32 && !it.starts_with('+'))?;
        u128::from_str_radix(digits, 16).ok().map(Self)
    }
}

impl fmt::Display for ContextId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl From<ContextId> for u128 {
    fn from(id: ContextId) -> Self {
        id.0
    }
}
