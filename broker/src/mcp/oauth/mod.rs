//! OAuth for servers on HTTP. The library speaks the protocol; this keeps its tokens among snaga's logins, and
//! sends its requests through the session's proxy.

mod http;
mod sign_in;
mod store;
mod tokens;

pub use self::sign_in::{McpSignIn, revoke};
pub use self::tokens::Tokens;
