//! Holds a tool's arguments and results to its schemas.

#[cfg(feature = "validation")]
use std::sync::OnceLock;

#[cfg(feature = "validation")]
use crate::protocol::RawJson;
use crate::protocol::{CallToolResult, Shape, Tool};
use crate::revision::Revision;
use crate::server::error::HandlerError;
#[cfg(feature = "validation")]
use crate::server::error::HandlerErrorKind;
use crate::server::request::{Request, encode};
use crate::text::Escaped;
#[cfg(feature = "validation")]
use crate::validation::Validator;

/// The schemas as the tool's author gave them. Their portable forms may allow more.
pub(crate) struct ToolSchemas {
    name: String,
    /// The first revision whose listing has the output schema, if the tool has one.
    output_listed_from: Option<Revision>,
    #[cfg(feature = "validation")]
    json: (RawJson, Option<RawJson>),
    #[cfg(feature = "validation")]
    validators: OnceLock<Result<Validators, String>>,
}

#[cfg(feature = "validation")]
struct Validators {
    input: Validator,
    output: Option<Validator>,
}

impl ToolSchemas {
    pub(crate) fn new(tool: &Tool) -> Self {
        ToolSchemas {
            name: Escaped::new(&tool.name).to_string(),
            output_listed_from: tool.output_schema_listed_from(),
            #[cfg(feature = "validation")]
            json: (tool.input_schema.clone(), tool.output_schema.clone()),
            #[cfg(feature = "validation")]
            validators: OnceLock::new(),
        }
    }

    /// Serializes a result, unless it breaks the output schema. That does not apply to a failure.
    pub(crate) fn encode(
        &self,
        mut result: CallToolResult,
        request: &Request,
    ) -> Result<String, HandlerError> {
        let revision = request.client.revision;
        if result.failed() {
            return Ok(encode(result, revision));
        }
        #[cfg(feature = "validation")]
        if let (true, Some(json)) = (request.config.settings.validates_schemas, &result.structured_content)
            && let Some(output) = &self.validators().map_err(HandlerError::msg)?.output
        {
            output.check_text(json.as_str()).map_err(|cause| self.unsent(&cause))?;
        }
        result.shape(revision);
        if result.structured_content.is_none()
            && self.output_listed_from.is_some_and(|first| revision >= first)
        {
            return Err(self
                .unsent("there is no structured content; return `Structured`, or a result with `isError`"));
        }
        Ok(encode(result, revision))
    }

    fn unsent(&self, cause: &str) -> HandlerError {
        super::output::unsent(format_args!("it does not fit the output schema of `{}`: {cause}", self.name))
    }
}

#[cfg(feature = "validation")]
impl ToolSchemas {
    /// Fails if a schema cannot be validated against.
    pub(crate) fn compile(&self) -> Result<(), String> {
        self.validators().map(drop).map_err(String::clone)
    }

    pub(super) fn check_arguments(&self, json: &str) -> Result<(), HandlerError> {
        let checked = self.validators().map_err(HandlerError::msg)?.input.check_text(json);
        checked
            .map_err(|cause| HandlerError(HandlerErrorKind::Arguments(format!("invalid arguments: {cause}"))))
    }

    fn validators(&self) -> Result<&Validators, &String> {
        let compile = |field: &str, schema: &RawJson| {
            Validator::from_text(schema.as_str()).map_err(|cause| {
                format!("the `{field}` of the tool `{}` cannot be enforced: {cause}", self.name)
            })
        };
        let (input, output) = &self.json;
        let compile_both = || {
            Ok(Validators {
                input: compile("inputSchema", input)?,
                output: output.as_ref().map(|schema| compile("outputSchema", schema)).transpose()?,
            })
        };
        self.validators.get_or_init(compile_both).as_ref()
    }
}
