//! The options that follow the path in `contract!`.

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Ident, LitStr, Token, bracketed};

#[derive(Default)]
pub(super) struct Options {
    /// Where `service` was written, if it was.
    pub service: Option<Span>,
    /// The names in `only = [..]`.
    pub only: Option<Vec<LitStr>>,
    /// The name in `server = ".."`.
    pub server: Option<LitStr>,
}

/// Reads any number of `, option`. A comma or a semicolon may follow the last.
impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let mut options = Options::default();
        let is_at_end = || input.is_empty() || input.peek(Token![;]);
        while !is_at_end() {
            input.parse::<Token![,]>().map_err(with_remedy("put a comma before each option"))?;
            if !is_at_end() {
                options.read(input)?;
            }
        }
        input.parse::<Option<Token![;]>>()?;
        Ok(options)
    }
}

impl Options {
    fn read(&mut self, input: ParseStream<'_>) -> syn::Result<()> {
        const KNOWN: &str = "write `service`, `only = [..]` or `server = \"name\"`";
        let name = input.call(Ident::parse_any).map_err(with_remedy(KNOWN))?;
        let is_repeated = match name.to_string().as_str() {
            "service" if input.peek(Token![=]) => {
                return Err(input.error("`service` takes no value: write it alone, or leave it out"));
            }
            "service" => self.service.replace(name.span()).is_some(),
            "only" => {
                let names = names(input).map_err(with_remedy("write `only = [\"search\", \"add_note\"]`"))?;
                self.only.replace(names).is_some()
            }
            "server" => {
                let server = input.parse::<Token![=]>().and_then(|_| wire_name(input));
                let remedy = "write `server = \"name\"` to choose one of a project's servers, or `service` to implement it";
                self.server.replace(server.map_err(with_remedy(remedy))?).is_some()
            }
            _ => return Err(Error::new(name.span(), format!("unknown option `{name}`: {KNOWN}"))),
        };
        if is_repeated {
            return Err(Error::new(name.span(), format!("`{name}` is given twice: remove one")));
        }
        Ok(())
    }
}

/// `= ["a-b", c]`.
fn names(input: ParseStream<'_>) -> syn::Result<Vec<LitStr>> {
    input.parse::<Token![=]>()?;
    let list;
    bracketed!(list in input);
    Ok(Punctuated::<_, Token![,]>::parse_terminated_with(&list, wire_name)?.into_iter().collect())
}

/// A name that is an identifier needs no quotes.
fn wire_name(input: ParseStream<'_>) -> syn::Result<LitStr> {
    match input.peek(Ident::peek_any) {
        true => Ident::parse_any(input).map(|ident| LitStr::new(&ident.unraw().to_string(), ident.span())),
        false => input.parse(),
    }
}

/// Adds what to write to one of syn's own errors.
pub(super) fn with_remedy(remedy: &str) -> impl Fn(Error) -> Error {
    move |error| Error::new(error.span(), format!("{error}: {remedy}"))
}
