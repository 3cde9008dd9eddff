//! What the builder accepts as a handler, and infers of it. Its bounds are aliases of the released ones.

use mcp_typestate::caps::{Roots, ToolsListChanged};
use mcp_typestate::protocol::{Prompt, Resource, ResourceTemplate, Tool};
use mcp_typestate::revision::{DefaultRevisions, Revisions};
use mcp_typestate::server::{
    Context, HandlerError, IntoPrompt, IntoResource, IntoToolResult, NoArguments, Server, ServerBuilder,
    schema_for,
};
use mcp_typestate::{ClientSide, Provable};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

#[derive(serde::Deserialize, JsonSchema)]
struct Name {
    name: String,
}

async fn greet<T, V>(_: Context<(), T, V>, Name { name }: Name) -> Result<String, HandlerError> {
    Ok(name)
}

/// A library's own function, with the bounds as they were released.
fn add_everywhere<T, S, W, A, R, F>(
    builder: ServerBuilder<T>,
    handler: impl Fn(Context<S, T, W>, A) -> F + Copy + Send + Sync + 'static,
) -> ServerBuilder<T>
where
    T: Send + Sync + 'static,
    S: Provable<ClientSide, DefaultRevisions>,
    W: Revisions,
    A: DeserializeOwned + JsonSchema,
    R: IntoToolResult + IntoPrompt + IntoResource + 'static,
    F: Future<Output = Result<R, HandlerError>> + Send + 'static,
{
    builder
        .tool("a", "", handler)
        .define_tool(Tool::new("b", schema_for::<A>()), handler)
        .prompt("a", "", handler)
        .define_prompt(Prompt::new("b"), handler)
        .resource_template(ResourceTemplate::new("names://{name}", "a"), handler)
}

#[test]
fn a_handler_can_be_generic_over_the_state_or_come_from_generic_code() {
    let builder = Server::builder("names", "1.0").state(1_u8).tool("greet", "", greet::<_, DefaultRevisions>);
    assert_eq!(add_everywhere(builder, greet::<_, DefaultRevisions>).build().err(), None);
}

#[test]
fn the_types_of_a_closure_are_inferred() {
    let boxed: Box<dyn Fn(Context<(), u8>, NoArguments) -> _ + Send + Sync> =
        Box::new(|_, _| async { Ok(()) });
    let mut builder =
        Server::builder("names", "1.0")
            .state(1_u8)
            .tool("boxed", "", boxed)
            .tool("state", "", |cx: Context<(), _>, _: NoArguments| async move {
                Ok(cx.state().pow(2).to_string())
            })
            .tool("fails", "", async |cx: Context<Roots, _>, _: NoArguments| {
                Ok(cx.roots("roots").or_rerun()?.len().checked_sub(1).ok_or("no roots")?.to_string())
            })
            .resource(Resource::new("names://all", "all"), async |_: Context<(), _>| Ok("all"))
            .list_resources(|_: Context<(), _>| async { Ok(std::iter::empty().collect()) })
            .list_resources(async |_: Context<(), _>| Ok(Default::default()))
            .completions(async |_: Context<(), _>, params| Ok(vec![params.argument.value.to_uppercase()]));
    let handle = builder.handle::<ToolsListChanged>();
    assert_eq!(builder.build().err(), None);
    let tool = Tool::new("later", schema_for::<Name>());
    assert_eq!(handle.add_tool(tool, greet::<_, DefaultRevisions>), Ok(()));
}
