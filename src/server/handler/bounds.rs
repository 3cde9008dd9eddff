//! Bounds that say what to write when a handler does not fit.
//!
//! You never need to write one: each alias holds for every type that has its supertraits.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Context;
use crate::capability::known::aliases;
use crate::server::error::HandlerError;
pub use crate::server::input::AwaitsInput;
use crate::server::request::{Invocation, Next};

/// The same as `Deserialize<'de>`. The error for arguments that borrow has no message, and only this name.
#[allow(non_camel_case_types)]
pub trait use_string_in_place_of_str<'de>: Deserialize<'de> {}

impl<'de, A: Deserialize<'de>> use_string_in_place_of_str<'de> for A {}

aliases! {
    HandlerFn<S, T, W, A, F> = [Fn(Context<S, T, W>, A) -> F] {
        message = "this handler is not an `Fn(Context<_, {T}>, {A})`",
        label = "write two parameters: a `Context<(), {T}>`, and one struct of arguments or `NoArguments`",
        note = "in `Context<S, T>`, `S` is what it needs of the client and `T` is the state: call `.state(..)` first; a `ServerHandle` has no state",
        note = "an `async` closure cannot capture: write `move |..| {{ let name = name.clone(); async move {{ .. }} }}`",
    }
    ContextFn<S, T, W, F> = [Fn(Context<S, T, W>) -> F] {
        message = "this handler is not an `Fn(Context<_, {T}>)`",
        label = "write one parameter, a `Context<(), {T}>`; for a URI with variables, use `resource_template`",
        note = "in `Context<S, T>`, `S` is what it needs of the client and `T` is the state: call `.state(..)` first; a `ServerHandle` has no state",
    }
    HookFn<T, W, F> = [Fn(Context<(), T, W>, Invocation, Next) -> F] {
        message = "this hook is not an `Fn(Context<(), {T}>, Invocation, Next)`",
        label = "write those three parameters; a hook runs for every client, so it checks for a capability with `try_with`",
        note = "`{T}` is the server's state so far: name it in the `Context` even if it is unused, and call `.state(..)` before `.hook(..)`",
    }
    HandlerFuture<R> = [Future<Output = Result<R, HandlerError>>] {
        message = "a handler must be async, and return `Result<{R}, HandlerError>`",
        label = "write `async fn(..) -> Result<{R}, HandlerError>`; `?` converts any other error, or a text",
    }
    Arguments<> = [for<'de> use_string_in_place_of_str<'de> + JsonSchema] {
        message = "`{Self}` cannot be a handler's arguments",
        label = "add `#[derive(serde::Deserialize, schemars::JsonSchema)]` to it, with version 1 of schemars",
    }
    DefinedArguments<> = [for<'de> use_string_in_place_of_str<'de>] {
        message = "`{Self}` cannot be a handler's arguments",
        label = "add `#[derive(serde::Deserialize)]` to it",
    }
    Description<> = [Into<String>] {
        message = "the second argument must be a description",
        label = "pass a text that tells the model what this does, between the name and the handler",
    }
    Form<> = [DeserializeOwned + JsonSchema] {
        message = "`{Self}` cannot be a form",
        label = "add `#[derive(serde::Deserialize, schemars::JsonSchema)]` to it, with version 1 of schemars",
    }
}
