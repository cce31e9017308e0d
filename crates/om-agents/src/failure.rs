use crate::error::{ErrorKind, ModelError};
use crate::listing::sanitized_line;

/// Why a job did not finish.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{}", sanitized_line(&.0.to_string(), MESSAGE_BYTES))]
    Provider(#[from] ModelError),
    #[error("the model did not answer in time")]
    TimedOut,
    #[error("cancelled")]
    Cancelled,
    #[error("the model's context window is too small for the request")]
    NoRoom,
    #[error("the model answered without calling its tool")]
    NoCall,
    #[error("the model's answer was cut off at the output limit")]
    CutOff,
    #[error("the model repeated itself")]
    Repetition,
    #[error("the model did not correct its call: {}", sanitized_line(.0, MESSAGE_BYTES))]
    Uncorrected(String),
    #[error("the model called one of the agent's tools")]
    CalledAgentTool,
    #[error("the model's answer was not the JSON that was asked for")]
    NotJson,
    #[error("the provider did not read the conversation from its cache")]
    CacheMiss,
}

/// The most that the person is shown of a provider's or a model's words.
const MESSAGE_BYTES: usize = 300;

impl Failure {
    /// Whether the model answered, but badly. What was valid in such an answer can be kept.
    pub(crate) fn is_misbehaviour(&self) -> bool {
        matches!(self, Self::NoCall | Self::CutOff | Self::Repetition | Self::Uncorrected(_) | Self::NotJson)
    }

    /// Its kind, if the provider refused the request.
    pub(crate) fn kind(&self) -> Option<ErrorKind> {
        match self {
            Self::Provider(error) => Some(error.kind()),
            _ => None,
        }
    }
}
