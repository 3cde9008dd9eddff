//! An entry that has a URL.

use std::collections::BTreeSet;

#[cfg(feature = "http-client")]
use mcp_typestate::transport::Http;

use super::Environment;
use super::document::Node;
use super::error::{Problem, quoted};
use super::placeholder::{Expander, Field};
use super::servers::Definition;

/// An endpoint for Streamable HTTP. The transport checks the syntax of the URL and the headers.
#[non_exhaustive]
pub struct Endpoint {
    /// Its URL, which may hold a secret.
    pub url: String,
    /// The names and values to send with each request.
    pub headers: Vec<(String, String)>,
    /// The key with which the entry has its host compute more headers. That is not done here, so the
    /// caller must supply them or refuse the entry.
    pub headers_helper: Option<&'static str>,
}

impl Endpoint {
    /// An endpoint without headers.
    pub fn new(url: impl Into<String>) -> Self {
        Endpoint { url: url.into(), headers: Vec::new(), headers_helper: None }
    }

    /// The transport for one connection to it.
    #[cfg(feature = "http-client")]
    pub fn http(&self) -> Http {
        self.headers.iter().fold(Http::new(&self.url), |http, (name, value)| http.header(name, value))
    }

    pub(super) fn read(
        definition: &Definition,
        url: &Node,
        environment: &Environment,
        expander: &mut Expander,
    ) -> Result<Self, Problem> {
        let entry = definition.entry;
        let mut endpoint = Endpoint::new(expander.expand(url, Field::Url)?);
        for header in entry.members_of("headers")?.iter().chain(entry.members_of("http_headers")?) {
            if !header.node.is_null() {
                endpoint.headers.push((header.key.clone(), expander.expand(&header.node, Field::Header)?));
            }
        }
        endpoint.replace_headers(headers_from_variables(entry, environment)?);
        if let Some(token) = entry.get("bearer_token")? {
            return Err(
                token.problem("Codex refuses `bearer_token`; name a variable in `bearer_token_env_var`")
            );
        }
        if let Some(variable) = entry.get("bearer_token_env_var")? {
            // The name is not repeated, because people put the token itself here by mistake.
            let unset = "the environment variable that `bearer_token_env_var` names is not set; set it";
            let token = environment.get(variable.text("`bearer_token_env_var`")?).filter(|t| !t.is_empty());
            let token = token.ok_or_else(|| variable.problem(unset))?;
            endpoint.replace_headers(vec![("Authorization".to_owned(), format!("Bearer {token}"))]);
        }
        for key in ["headersHelper", "http_headers_helper", "authProviderType"] {
            // `dynamic_discovery` is Gemini CLI's default: OAuth, if the server asks for it.
            if entry.get(key)?.is_some_and(|value| value.text("").ok() != Some("dynamic_discovery")) {
                endpoint.headers_helper = Some(key);
            }
        }
        Ok(endpoint)
    }

    /// Adds headers. Each replaces those of the same name that were there.
    pub fn replace_headers(&mut self, added: Vec<(String, String)>) {
        let names: BTreeSet<_> = added.iter().map(|(name, _)| name.to_lowercase()).collect();
        self.headers.retain(|(name, _)| !names.contains(&name.to_lowercase()));
        self.headers.extend(added);
    }
}

/// Codex's `env_http_headers`. As in Codex, a header whose variable is unset or blank is left out.
fn headers_from_variables(entry: &Node, environment: &Environment) -> Result<Vec<(String, String)>, Problem> {
    let mut headers = Vec::new();
    for header in entry.members_of("env_http_headers")? {
        let variable = header.node.text(&format!("the variable for the header {}", quoted(&header.key)))?;
        let value = environment.get(variable).filter(|value| !value.trim().is_empty());
        headers.extend(value.map(|value| (header.key.clone(), value.to_owned())));
    }
    Ok(headers)
}
