//! Generic code with the bounds as they were released, and traits with names for which the library has advice.

use mcp_typestate::caps::Tools;
use mcp_typestate::extension::{Extension, ExtensionNotification, ExtensionRequest};
use mcp_typestate::server::{Context, NoArguments, Server, ServerBuilder};
use mcp_typestate::{Client, Error, Has, Policy, Proof};
use serde::Serialize;

#[expect(dead_code, reason = "it only has to compile")]
async fn use_any_extension<S, X, Q, N>(
    client: Client<(S, Tools)>,
    cx: Context<S>,
    proof: Proof<S>,
    (request, [first, second]): (Q, [N; 2]),
) where
    S: Has<X> + Has<Q::Capability> + Has<N::Capability>,
    X: Extension,
    Q: ExtensionRequest,
    N: ExtensionNotification,
{
    let _ = (client.settings::<X>(), cx.settings::<X>(), proof.settings::<X>());
    let _ = (client.request(request).await, client.notify(first).await, cx.notify(second).await);
}

#[expect(dead_code, reason = "it only has to compile")]
fn infer_the_extension_from_the_bound<S: Has<X>, X: Extension>(client: Client<S>) {
    let _ = client.settings();
}

trait AsInRmcp {
    async fn call_tool(&self, name: &str, arguments: &(impl Serialize + ?Sized)) -> Result<String, Error>;
}

impl<S: Has<Tools>> AsInRmcp for Client<S> {
    async fn call_tool(&self, name: &str, arguments: &(impl Serialize + ?Sized)) -> Result<String, Error> {
        Ok(self.tools_call(name, arguments).await?.text())
    }
}

trait Clock {
    fn serve(self, description: impl Into<String>) -> Server;
}

impl Clock for ServerBuilder {
    fn serve(self, description: impl Into<String>) -> Server {
        self.tool("now", description, |_: Context, _: NoArguments| async { Ok("noon") }).build().unwrap()
    }
}

#[tokio::test]
async fn advice_hides_no_method_of_a_trait() {
    let server = Server::builder("clock", "1.0").serve("Tells the time.");
    let builder = Client::builder("test", "1.0").policy(Policy::allow_all());
    let client = builder.connect::<Tools>(server.in_memory()).await.unwrap();
    assert_eq!(client.call_tool("now", &()).await.unwrap(), "noon");
}
