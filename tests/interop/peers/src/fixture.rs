//! A server of ours with every kind of handler, for the official clients to use.

use std::sync::atomic::{AtomicU32, Ordering};

use mcp_typestate::caps::{ElicitationForm, ElicitationUrl, Logging, ResourcesSubscribe};
use mcp_typestate::caps::{Roots, Sampling, ToolsListChanged};
use mcp_typestate::protocol::{
    CompleteParams, Content, ElicitUrlParams, LogLevel, LogMessage, Progress, Resource, ResourceContents,
    ResourceTemplate, Tool,
};
use mcp_typestate::server::{
    Context, Elicited, HandlerError, NoArguments, Server, ServerHandle, Structured, schema_for,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

struct Kitchen {
    orders: AtomicU32,
    announce: ServerHandle<(Logging, ResourcesSubscribe, ToolsListChanged)>,
}

type Cx<S = ()> = Context<S, Kitchen>;

#[derive(Deserialize, JsonSchema)]
struct Dish {
    dish: String,
}

/// One field of each kind that a form may have.
#[derive(Debug, Deserialize, JsonSchema)]
struct Order {
    /// Who it is for.
    guest: String,
    portions: u8,
    size: Size,
    #[serde(default)]
    takeaway: bool,
    tip: Option<f64>,
    sides: Vec<Side>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Size {
    Small,
    Large,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Side {
    /// Green salad
    Salad,
    /// Rye bread
    Bread,
}

#[derive(Serialize, JsonSchema)]
struct Recipe {
    dish: String,
    minutes: u32,
    sizes: Vec<Size>,
    note: Option<String>,
}

pub fn server() -> Server {
    let mut builder = Server::builder("kitchen", "1.0").instructions("Takes orders.");
    let announce = builder.handle();
    builder
        .state(Kitchen { orders: AtomicU32::new(0), announce })
        .tool("recipe", "Has a structured result.", recipe)
        .tool("plate", "Has every kind of content.", plate)
        .tool("cook", "Reports progress, and logs.", cook)
        .tool("order", "Asks for a form.", order)
        .tool("pay", "Sends the user to a page.", pay)
        .tool("review", "Asks for roots, and then for the model.", review)
        .tool("add_special", "Adds a tool.", add_special)
        .prompt("describe", "Describes a dish.", |_: Cx, Dish { dish }| async move {
            Ok(format!("Describe {dish}."))
        })
        .resource(Resource::new("kitchen://orders", "orders"), |cx: Cx| async move {
            Ok(cx.state().orders.load(Ordering::SeqCst).to_string())
        })
        .resource_template(ResourceTemplate::new("kitchen://photos/{dish}", "photo"), photo)
        .completions(|_: Cx, params: CompleteParams| async move {
            let dishes = ["salad", "soup", "stew"].map(String::from).into_iter();
            Ok(dishes.filter(|dish| dish.starts_with(&params.argument.value)).collect::<Vec<_>>())
        })
        .build()
        .expect("the fixture's handlers are sound")
}

async fn recipe(_: Cx, Dish { dish }: Dish) -> Result<Structured<Recipe>, HandlerError> {
    Ok(Structured(Recipe { dish, minutes: 40, sizes: vec![Size::Small, Size::Large], note: None }))
}

async fn plate(_: Cx, _: NoArguments) -> Result<Vec<Content>, HandlerError> {
    Ok(vec![
        Content::text("Crème brûlée 🍮"),
        Content::image("AQID", "image/png"),
        Content::audio("BAUG", "audio/wav"),
        Content::ResourceLink(Resource::new("kitchen://orders", "orders")),
        Content::resource(ResourceContents::new("kitchen://bill").text("12.50")),
    ])
}

async fn cook(cx: Cx, _: NoArguments) -> Result<&'static str, HandlerError> {
    cx.progress(Progress::new(1).total(2).message("chopped")).await;
    cx.state().announce.log(&cx, LogMessage::text(LogLevel::Info, "the pan is warm")).await;
    cx.state().announce.log(&cx, LogMessage::text(LogLevel::Warning, "the pan is hot")).await;
    Ok("Cooked.")
}

async fn order(cx: Cx<ElicitationForm>, Dish { dish }: Dish) -> Result<String, HandlerError> {
    Ok(match cx.elicit::<Order>("order", format!("How would you like the {dish}?")).or_rerun()? {
        Elicited::Accepted(Order { guest, portions, size, takeaway, tip, sides }) => {
            cx.state().orders.fetch_add(1, Ordering::SeqCst);
            cx.state().announce.resource_updated("kitchen://orders");
            format!("{guest}: {portions} {size:?} {dish}, {sides:?}, takeaway {takeaway}, tip {tip:?}")
        }
        Elicited::Declined => "Declined.".to_owned(),
        Elicited::Cancelled => "Cancelled.".to_owned(),
    })
}

async fn pay(cx: Cx<ElicitationUrl>, _: NoArguments) -> Result<String, HandlerError> {
    let page = ElicitUrlParams::new("Pay here.", "https://example.com/pay");
    Ok(format!("{:?}", cx.elicit_url("payment", page).or_rerun()?))
}

async fn review(cx: Cx<(Roots, Sampling)>, _: NoArguments) -> Result<String, HandlerError> {
    let roots: Vec<_> = cx.roots("roots").or_rerun()?.into_iter().map(|root| root.uri).collect();
    let answer = cx.sample("review", 50).user(format!("Review {}", roots.join(" "))).ask().or_rerun()?;
    Ok(format!("{} says: {}", answer.model, answer.text()))
}

async fn add_special(cx: Cx, _: NoArguments) -> Result<(), HandlerError> {
    let special = |_: Context, _: NoArguments| async { Ok("Borscht.") };
    Ok(cx.state().announce.add_tool(Tool::new("special", schema_for::<NoArguments>()), special)?)
}

async fn photo(_: Cx, Dish { dish }: Dish) -> Result<Option<Vec<u8>>, HandlerError> {
    Ok((dish == "pea soup").then(|| vec![0xff, 0xd8, 0xff]))
}
