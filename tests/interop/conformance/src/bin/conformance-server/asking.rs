//! The handlers that ask the client for something. Each runs unchanged in both eras.

use mcp_typestate::caps::{ElicitationForm, Roots, Sampling};
use mcp_typestate::protocol::Object;
use mcp_typestate::server::{Context, Elicited, HandlerError, NoArguments, ServerBuilder};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Outcome;

#[derive(Deserialize, JsonSchema)]
struct ForModel {
    prompt: String,
}

#[derive(Deserialize, JsonSchema)]
struct ForUser {
    message: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Account {
    /// User's response
    username: String,
    /// User's email address
    email: String,
}

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Color {
    color: String,
}

#[derive(Deserialize, JsonSchema)]
struct Confirmation {
    ok: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Background {
    context: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Profile {
    name: String,
    age: u32,
    score: f64,
    status: Status,
    verified: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Active,
    Inactive,
    Pending,
}

impl Default for Profile {
    fn default() -> Self {
        Profile { name: "John Doe".into(), age: 30, score: 95.5, status: Status::Active, verified: true }
    }
}

pub fn add(builder: ServerBuilder) -> ServerBuilder {
    builder
        .tool("test_sampling", "Asks the model.", sample)
        .tool("test_elicitation", "Asks the user.", account)
        .tool("test_elicitation_sep1034_defaults", "Shows a form with defaults.", defaults)
        .tool("test_elicitation_sep1330_enums", "Shows a form with each kind of enum.", enums)
        .tool("test_missing_capability", "Needs sampling.", capital)
        .tool("test_streaming_elicitation", "Asks for a name.", greet)
        .tool("test_input_required_result_elicitation", "Asks for a name.", greet)
        .tool("test_input_required_result_sampling", "Asks the model.", capital)
        .tool("test_input_required_result_list_roots", "Asks for the roots.", roots)
        .tool("test_input_required_result_request_state", "Carries a state.", confirm)
        .tool("test_input_required_result_tampered_state", "Carries a state.", confirm)
        .tool("test_input_required_result_multiple_inputs", "Asks three things at once.", all_at_once)
        .tool("test_input_required_result_multi_round", "Asks two things in turn.", in_turn)
        .tool("test_input_required_result_capabilities", "Asks what can be asked.", what_can_be)
        .prompt("test_input_required_result_prompt", "Asks for its context.", background)
}

async fn sample(cx: Context<Sampling>, ForModel { prompt }: ForModel) -> Outcome {
    Ok(format!("LLM response: {}", cx.sample("answer", 100).user(prompt).ask().or_rerun()?.text()))
}

async fn account(cx: Context<ElicitationForm>, ForUser { message }: ForUser) -> Outcome {
    Ok(format!("User response: {}", describe(cx.elicit::<Account>("account", message).or_rerun()?)))
}

async fn defaults(cx: Context<ElicitationForm>, _: NoArguments) -> Outcome {
    let answer = cx.elicit::<Profile>("profile", "Review your profile.").or_rerun()?;
    Ok(format!("Elicitation completed: {}", describe(answer)))
}

async fn enums(cx: Context<ElicitationForm>, _: NoArguments) -> Outcome {
    let untitled = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
    let titled = |noun: &str| -> Value {
        let choice = |(n, nth)| json!({"const": format!("value{n}"), "title": format!("{nth} {noun}")});
        (1..).zip(["First", "Second", "Third"]).map(choice).collect()
    };
    let schema: Object = serde_json::from_value(json!({"type": "object", "properties": {
        "untitledSingle": untitled,
        "titledSingle": {"type": "string", "oneOf": titled("Option")},
        "legacyEnum": {
            "type": "string",
            "enum": ["opt1", "opt2", "opt3"],
            "enumNames": ["Option One", "Option Two", "Option Three"],
        },
        "untitledMulti": {"type": "array", "items": untitled},
        "titledMulti": {"type": "array", "items": {"anyOf": titled("Choice")}},
    }}))?;
    let answer = cx.elicit_with_schema("choices", "Choose.", schema).or_rerun()?;
    Ok(format!("Elicitation completed: {}", describe(answer)))
}

async fn greet(cx: Context<ElicitationForm>, _: NoArguments) -> Outcome {
    let Name { name } = ask(&cx, "user_name", "What is your name?")?;
    Ok(format!("Hello, {name}!"))
}

async fn capital(cx: Context<Sampling>, _: NoArguments) -> Outcome {
    Ok(cx.sample("capital_question", 100).user("What is the capital of France?").ask().or_rerun()?.text())
}

async fn roots(cx: Context<Roots>, _: NoArguments) -> Outcome {
    let uris: Vec<_> = cx.roots("client_roots").or_rerun()?.into_iter().map(|root| root.uri).collect();
    Ok(format!("The roots are: {}", uris.join(", ")))
}

async fn confirm(cx: Context<ElicitationForm>, _: NoArguments) -> Outcome {
    let mut is_first_run = false;
    cx.once("started", async {
        is_first_run = true;
        Ok(())
    })
    .await?;
    let Confirmation { ok } = ask(&cx, "confirm", "Please confirm")?;
    // Only the state can have told this run that there was an earlier one.
    Ok(format!("{}, confirmed: {ok}", if is_first_run { "state-lost" } else { "state-ok" }))
}

async fn all_at_once(cx: Context<(ElicitationForm, Sampling, Roots)>, _: NoArguments) -> Outcome {
    let greeting = cx.sample("greeting", 50).user("Generate a greeting").ask();
    let roots = cx.roots("client_roots");
    let Name { name } = ask(&cx.forget(), "user_name", "What is your name?")?;
    Ok(format!("{} {name}, you have {} roots.", greeting.or_rerun()?.text(), roots.or_rerun()?.len()))
}

async fn in_turn(cx: Context<ElicitationForm>, _: NoArguments) -> Outcome {
    let Name { name } = ask(&cx, "step1", "Step 1: What is your name?")?;
    let Color { color } = ask(&cx, "step2", "Step 2: What is your favorite color?")?;
    Ok(format!("{name} likes {color}."))
}

async fn what_can_be(cx: Context, _: NoArguments) -> Outcome {
    let greeting =
        cx.try_with::<Sampling>().map(|cx| cx.sample("greeting", 50).user("Generate a greeting").ask());
    let mut said = Vec::new();
    if let Ok(cx) = cx.try_with::<ElicitationForm>() {
        said.push(ask::<Name>(&cx.forget(), "user_name", "What is your name?")?.name);
    }
    if let Ok(greeting) = greeting {
        said.push(greeting.or_rerun()?.text());
    }
    Ok(format!("The client said: {}", said.join("; ")))
}

async fn background(cx: Context<ElicitationForm>, _: NoArguments) -> Outcome {
    let Background { context } = ask(&cx, "user_context", "What context should the prompt use?")?;
    Ok(format!("Answer with this in mind: {context}"))
}

fn ask<F: DeserializeOwned + JsonSchema>(
    cx: &Context<ElicitationForm>,
    key: &str,
    message: &str,
) -> Outcome<F> {
    cx.elicit(key, message).or_rerun()?.accepted().ok_or_else(|| HandlerError::msg("the user gave no answer"))
}

fn describe(answer: Elicited<impl Serialize>) -> String {
    match answer {
        Elicited::Accepted(content) => format!("action=accept, content={}", json!(content)),
        Elicited::Declined => "action=decline".into(),
        Elicited::Cancelled => "action=cancel".into(),
    }
}
