//! OAuth for the `auth/` scenarios: rmcp's `AuthorizationManager`, driven by the token hook.

use mcp_typestate::transport::{Challenge, TokenError, TokenSource};
use rmcp::transport::auth::{
    AuthorizationCallback, AuthorizationManager, AuthorizationRequest, AuthorizationSession,
    WWWAuthenticateParams,
};
use serde_json::Value;
use tokio::sync::Mutex;

/// Nothing listens here: [`consent`] reads the redirect and does not follow it.
const REDIRECT_URI: &str = "http://localhost:3000/callback";
/// The client id that `auth/basic-cimd` expects. It is never fetched.
const CLIENT_METADATA_URL: &str = "https://conformance-test.local/client-metadata.json";

pub struct OAuth {
    server: reqwest::Url,
    request: AuthorizationRequest,
    /// Present once the user has signed in.
    manager: Mutex<Option<AuthorizationManager>>,
}

impl OAuth {
    /// `context` has a client id and secret if the scenario has registered us already.
    pub fn new(server: &str, context: &Value) -> Result<Self, TokenError> {
        let mut request = AuthorizationRequest::new(REDIRECT_URI)
            .with_client_name("conformance-client")
            .with_client_metadata_url(CLIENT_METADATA_URL)
            .with_initial_scope_selection();
        if let (Some(id), Some(secret)) = (context["client_id"].as_str(), context["client_secret"].as_str()) {
            request = request.with_preregistered_client(id).with_client_secret(secret);
        }
        Ok(OAuth { server: server.parse()?, request, manager: Mutex::default() })
    }

    /// Discovers and registers anew, since the server may have moved to another authorization server.
    async fn sign_in(&self, challenge: Option<&str>) -> Result<AuthorizationManager, TokenError> {
        let mut manager = AuthorizationManager::new(self.server.clone()).await?;
        manager.set_metadata(manager.resolve_metadata_from_challenge(challenge).await?.metadata);
        let session =
            AuthorizationSession::new(manager, self.request.clone()).await.map_err(|(_, error)| error)?;
        session.handle_callback_url(&consent(session.get_authorization_url()).await?).await?;
        Ok(session.auth_manager)
    }
}

impl TokenSource for OAuth {
    async fn token(&self) -> Result<Option<String>, TokenError> {
        match &*self.manager.lock().await {
            Some(manager) => Ok(Some(manager.get_access_token().await?)),
            None => Ok(None),
        }
    }

    async fn challenged(&self, challenge: Challenge) -> Result<bool, TokenError> {
        let mut manager = self.manager.lock().await;
        if challenge.status() == 401 {
            *manager = Some(self.sign_in(challenge.www_authenticate()).await?);
            return Ok(true);
        }
        let demand =
            WWWAuthenticateParams::parse(challenge.www_authenticate().unwrap_or_default(), &self.server);
        let scope = demand.scope.as_deref().filter(|_| demand.is_insufficient_scope());
        let (Some(scope), Some(signed_in)) = (scope, &*manager) else { return Ok(false) };
        let page = signed_in.request_scope_upgrade(scope).await?;
        let callback = AuthorizationCallback::from_redirect_url(&consent(&page).await?)?;
        let (code, state, issuer) = (&callback.code, &callback.csrf_token, callback.issuer.as_deref());
        signed_in.exchange_code_for_token_with_issuer(code, state, issuer).await?;
        Ok(true)
    }
}

/// Plays the user's browser. The suite's authorization server consents at once, with a redirect.
async fn consent(page: &str) -> Result<String, TokenError> {
    let browser = reqwest::Client::builder()
        .tls_certs_only([])
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .build()?;
    let response = browser.get(page).send().await?;
    let location = response.headers().get("location").ok_or("the authorization server did not redirect")?;
    Ok(location.to_str()?.to_owned())
}
