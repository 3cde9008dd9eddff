//! The same library, used from another crate under a pin of each era.

use generic_library::{first_resource, prompt_hints, round_trip, tool_names};
use mcp_typestate::caps::{Prompts, Resources, Tools};
use mcp_typestate::protocol::Resource;
use mcp_typestate::revision::{V2024_11_05, V2026_07_28};
use mcp_typestate::server::{Context, NoArguments};
use mcp_typestate::{CapabilitySet, Client, Policy, Server};

type TestResult = Result<(), Box<dyn std::error::Error>>;

#[derive(CapabilitySet)]
struct Needs(Tools, Resources, Prompts);

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Greet {
    language: String,
}

fn server() -> Server {
    Server::builder("greeter", "1.0")
        .tool("wave", "Waves.", |_: Context, _: NoArguments| async { Ok("o/") })
        .resource(Resource::new("greeter://motto", "motto"), |_: Context| async { Ok("Be kind.") })
        .prompt("greet", "Asks for a greeting.", |_: Context, Greet { language }| async move {
            Ok(format!("Greet me in {language}."))
        })
        .completions(|_: Context, _| async { Ok(vec!["French".to_owned()]) })
        .build()
        .expect("the handlers are valid")
}

#[tokio::test]
async fn a_named_set_at_the_oldest_revision() -> TestResult {
    let client = Client::builder("test", "1.0")
        .revision::<V2024_11_05>()
        .policy(Policy::allow_all())
        .connect::<Needs>(server().in_memory())
        .await?;

    assert_eq!(tool_names(&client).await?, ["wave"]);
    assert_eq!(first_resource(&client).await?, Some(("greeter://motto".into(), "Be kind.".into())));
    assert_eq!(prompt_hints(&client).await?, [("greet".into(), vec![])]);
    assert!(round_trip(&client).await?.is_some());
    Ok(())
}

#[tokio::test]
async fn a_tuple_at_the_newest_revision() -> TestResult {
    let client = Client::builder("test", "1.0")
        .revision::<V2026_07_28>()
        .policy(Policy::allow_all())
        .connect::<(Tools, Prompts)>(server().in_memory())
        .await?;

    // `first_resource(&client)` would not compile: `Resources` is not in the set.
    assert_eq!(tool_names(&client).await?, ["wave"]);
    assert_eq!(prompt_hints(&client).await?, [("greet".into(), vec!["French".into()])]);
    assert_eq!(round_trip(&client).await?, None);
    Ok(())
}
