use tonic::Streaming;

use crate::{client::start, *};

/// A DeadLetters stream, which is read only on demand.
pub struct Letters {
    stream: Streaming<DeadLettersResponse>,
    nobody: Remote,
}

impl Client {
    /// Subscribes to the dead letters for names that start with `prefix`.
    pub async fn dead_letters(&self, prefix: &str) -> Result<Letters, Failure> {
        let (mut actors, request) = (self.actors(), DeadLettersRequest { prefix: prefix.into() });
        let stream = start(async move { actors.dead_letters(request).await }).await?;
        Ok(Letters { stream, nobody: self.remote(&format!("{prefix}end-mark"), "") })
    }
}

impl Letters {
    /// The next message, or `None` once the stream has ended, for whatever reason.
    pub async fn next(&mut self) -> Option<DeadLettersResponse> {
        patiently(self.stream.message()).await.ok().flatten()
    }

    /// All the letters that have died since the last call. One more, for nobody, marks their end.
    pub async fn so_far(&mut self) -> Vec<DeadLetter> {
        self.nobody.tell(()).await.fails("ACTOR_NOT_FOUND", "");
        let mut letters = Vec::new();
        while letters.pop_if(|last: &mut DeadLetter| last.name == self.nobody.name).is_none() {
            let response = self.next().await.expect("the stream stays open");
            assert_eq!(response.missed, 0);
            letters.extend(response.letters);
        }
        letters
    }
}
