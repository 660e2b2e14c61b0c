//! The names under which the page is served. Any other is a stranger's, even if it leads here.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::str::FromStr;

use axum::http::Uri;

/// A scheme, a host and a port, written as a browser writes them in `Origin`.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    scheme: &'static str,
    /// This is what a browser writes in `Host`.
    authority: String,
}

impl Origin {
    fn new(scheme: &'static str, authority: &str) -> Self {
        let usual_port = if scheme == "https" { ":443" } else { ":80" };
        Self { scheme, authority: authority.strip_suffix(usual_port).unwrap_or(authority).to_lowercase() }
    }
}

impl FromStr for Origin {
    type Err = &'static str;

    /// Reads an address, or a bare name, which stands for its `https` address.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const ADVICE: &str = "give a name such as box.example, or an address such as http://localhost:8000";
        let uri: Uri = text.trim_end_matches('/').parse().map_err(|_| ADVICE)?;
        let scheme = match uri.scheme_str() {
            None | Some("https") => "https",
            Some("http") => "http",
            Some(_) => return Err(ADVICE),
        };
        let authority = uri.authority().ok_or(ADVICE)?.as_str();
        if authority.contains(['@', '*']) || !matches!(uri.path(), "" | "/") || text.contains(['?', '#']) {
            return Err(ADVICE);
        }
        Ok(Self::new(scheme, authority))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme, self.authority)
    }
}

pub struct Origins {
    local: Origin,
    localhost: Origin,
    tunnels: Vec<Origin>,
}

impl Origins {
    pub fn new(mut local: SocketAddr, tunnels: Vec<Origin>) -> Self {
        if local.ip().is_unspecified() {
            local.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Self {
            local: Origin::new("http", &local.to_string()),
            localhost: Origin::new("http", &format!("localhost:{}", local.port())),
            tunnels,
        }
    }

    /// Returns the address that links are made with.
    pub fn public(&self) -> &Origin {
        self.tunnels.first().unwrap_or(&self.local)
    }

    /// Yields the addresses that are printed, the local one first.
    pub fn announced(&self) -> impl Iterator<Item = &Origin> {
        [&self.local].into_iter().chain(&self.tunnels)
    }

    fn all(&self) -> impl Iterator<Item = &Origin> {
        self.announced().chain([&self.localhost])
    }

    pub fn has_host(&self, host: &str) -> bool {
        self.all().any(|ours| *ours == Origin::new(ours.scheme, host))
    }

    pub fn has_origin(&self, origin: &str) -> bool {
        self.all().any(|ours| ours.to_string() == origin)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_tunnel_is_written_as_a_browser_would_write_it() {
        let cases = [
            ("box.example", Some("https://box.example")),
            ("Box.Example:8443", Some("https://box.example:8443")),
            ("https://box.example:443/", Some("https://box.example")),
            ("http://box.example:443", Some("http://box.example:443")),
            ("http://localhost:80", Some("http://localhost")),
            ("http://[::1]:8000", Some("http://[::1]:8000")),
            ("https://box.example/snaga", None),
            ("https://box.example/#token", None),
            ("https://me@box.example", None),
            ("ftp://box.example", None),
            ("*.example", None),
            ("", None),
        ];
        for (given, expected) in cases {
            let read = given.parse::<Origin>().ok().map(|origin| origin.to_string());
            assert_eq!(read.as_deref(), expected, "{given}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_tunnel_lets_in_its_own_name_and_no_longer_one(given in "(https?://)?(box|[A.:/@\\[\\]]|::1|:443|:80|\\PC){1,6}") {
            if let Ok(tunnel) = given.parse::<Origin>() {
                let origins = Origins::new((Ipv4Addr::LOCALHOST, 8000).into(), vec![tunnel.clone()]);
                let longer = format!("{}.other.example", tunnel.authority);
                prop_assert!(origins.has_origin(&tunnel.to_string()));
                prop_assert!(!origins.has_host(&longer));
            }
        }
    }
}
