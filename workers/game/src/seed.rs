//! The random words behind terrain and loot. Games save seeds, so these can never change.

use rand_chacha::{
    ChaCha8Rng,
    rand_core::{Rng, SeedableRng},
};

/// A ChaCha8 key stream.
pub(crate) struct Words(ChaCha8Rng);

impl Words {
    /// The `purpose`, of at most 16 bytes, keeps two uses of one seed unrelated.
    pub(crate) fn new(seed: u64, id: u64, purpose: &str) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        key[8..16].copy_from_slice(&id.to_le_bytes());
        key[16..][..purpose.len()].copy_from_slice(purpose.as_bytes());
        Self(ChaCha8Rng::from_seed(key))
    }

    pub(crate) fn word(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A number below `bound`, from exactly one word. Each one's chance is right to within 2^-64.
    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.word()) * u128::from(bound)) >> 64) as u64
    }
}
