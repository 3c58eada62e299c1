//! A failure as a caller receives it.

use std::collections::HashMap;

use actorpool_proto::v1;
use tonic::{Status, metadata::MetadataMap};
use tonic_types::{ErrorDetail, ErrorInfo, StatusExt};

use crate::failure::Failure;

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        let reason = failure.reason();
        let mut facts = HashMap::new();
        if let Failure::Item { index, .. } = failure {
            facts.insert("item".into(), index.to_string());
        }
        let info = ErrorDetail::from(ErrorInfo::new(reason.name, "actorpool", facts));
        let mut metadata = MetadataMap::new();
        if let Some(millis) = failure.retry_after_millis() {
            metadata.insert("grpc-retry-pushback-ms", millis.into());
        }
        Self::with_error_details_vec_and_metadata(reason.code, failure.message(), [info], metadata)
    }
}

impl From<&Failure> for v1::Failure {
    fn from(failure: &Failure) -> Self {
        let reason = failure.reason();
        Self {
            code: reason.code.into(),
            reason: reason.name.into(),
            message: failure.message(),
            retry_after_millis: failure.retry_after_millis().unwrap_or(0),
        }
    }
}
