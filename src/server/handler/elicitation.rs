//! Questions for the client's user: a form to fill in, or a page to visit.

use crate::protocol::method::Method;
use crate::protocol::{
    ElicitAction, ElicitFormParams, ElicitParams, ElicitResult, ElicitUrlParams, Object, RawJson, RpcError,
    Shape, from_peer,
};
use crate::server::error::HandlerError;
use crate::server::input::{Input, form, new_elicitation_id};
use crate::server::request::Request;

/// What the user did with a question.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Elicited<T> {
    /// They submitted the form, or agreed to open the page.
    Accepted(T),
    /// They said no.
    Declined,
    /// They dismissed it without choosing.
    Cancelled,
}

impl<T> Elicited<T> {
    /// The answer, if the user gave one.
    pub fn accepted(self) -> Option<T> {
        if let Elicited::Accepted(answer) = self { Some(answer) } else { None }
    }

    pub(super) fn parse<U>(
        self,
        parse: impl FnOnce(T) -> serde_json::Result<U>,
    ) -> serde_json::Result<Elicited<U>> {
        Ok(match self {
            Elicited::Accepted(answer) => Elicited::Accepted(parse(answer)?),
            Elicited::Declined => Elicited::Declined,
            Elicited::Cancelled => Elicited::Cancelled,
        })
    }
}

pub(super) fn ask_form(
    request: &Request,
    key: &str,
    message: String,
    schema: Object,
) -> Input<Elicited<RawJson>> {
    match form::schema(&schema, request.client.revision) {
        Ok(schema) => {
            ask(request, key, ElicitParams::Form(ElicitFormParams::new(message, schema).mode("form")))
        }
        Err(error) => Input::unaskable(error),
    }
}

pub(super) fn ask_url(request: &Request, key: &str, page: ElicitUrlParams) -> Input<Elicited<()>> {
    ask(request, key, ElicitParams::Url(page)).parse(|answer| answer.parse(|_| Ok(())))
}

/// The error with which a server of 2025-11-25 asks for URL elicitations.
pub(super) fn url_required(request: &Request, mut pages: Vec<ElicitUrlParams>) -> HandlerError {
    for page in &mut pages {
        page.elicitation_id.get_or_insert_with(new_elicitation_id);
    }
    pages.shape(request.client.revision);
    let error = RpcError::new(
        RpcError::URL_ELICITATION_REQUIRED,
        "the user must visit a page before this can be done",
    );
    error.data(serde_json::json!({"elicitations": pages})).into()
}

fn ask(request: &Request, key: &str, mut params: ElicitParams) -> Input<Elicited<RawJson>> {
    params.shape(request.client.revision);
    request.ask(key, Method::Elicit, RawJson::of(&params), [Some(params.needs()), None]).parse(|json| {
        let ElicitResult { action, content, .. } = from_peer(json.as_str())?;
        Ok(match action {
            ElicitAction::Accept => {
                Elicited::Accepted(content.filter(RawJson::is_object).unwrap_or_else(|| Object::new().into()))
            }
            ElicitAction::Decline => Elicited::Declined,
            ElicitAction::Cancel => Elicited::Cancelled,
        })
    })
}
