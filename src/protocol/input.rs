//! How a 2026-07-28 server asks for input: inside a result, not with a request.

use std::collections::BTreeMap;

use super::{RawJson, ResultType};

wire_object! {
    /// One thing that the server asks: `roots/list`, `sampling/createMessage` or `elicitation/create`.
    pub struct InputRequest {
        /// Which of them.
        method: String,
    } optional {
        /// Its parameters.
        params: RawJson,
    }

    /// A result that asks the client to send its request again, with answers.
    #[derive(Default)]
    pub struct InputRequiredResult {} optional {
        /// The kind of result.
        result_type: ResultType,
        /// The questions, by the keys under which they are answered.
        input_requests: BTreeMap<String, InputRequest>,
        /// What the server wants back unchanged.
        request_state: String,
        /// Metadata.
        #[serde(rename = "_meta")]
        meta: RawJson,
    }
}
