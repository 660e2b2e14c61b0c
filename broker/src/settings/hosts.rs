//! Hosts as programs ask for them, and as `hosts.allow` and `hosts.deny` list them.
//!
//! Both are parsed into one spelling, so that `0x7f.1` or `PACKAGES.example.` slips past no list.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use ipnet::IpNet;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::text;

/// An entry of `hosts.allow` that names no port allows these.
const WEB_PORTS: [u16; 2] = [80, 443];

const LONGEST_NAME: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub enum Host {
    /// This stands for `localhost`, `127.0.0.1` and `::1` alike.
    Local,
    /// The name is in lower-case ASCII, and has no final dot.
    Name(String),
    Address(IpAddr),
}

impl Host {
    pub const LOCAL_ADDRESSES: [IpAddr; 2] =
        [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

    /// Returns its address, if that takes no look-up.
    pub fn address(&self) -> Option<IpAddr> {
        match self {
            Self::Local => Some(Ipv4Addr::LOCALHOST.into()),
            Self::Name(_) => None,
            Self::Address(address) => Some(*address),
        }
    }
}

impl From<IpAddr> for Host {
    fn from(address: IpAddr) -> Self {
        let address = address.to_canonical();
        if Self::LOCAL_ADDRESSES.contains(&address) { Self::Local } else { Self::Address(address) }
    }
}

impl FromStr for Host {
    type Err = String;

    /// Reads the host of a URL, in which an IPv6 address stands in brackets.
    fn from_str(written: &str) -> Result<Self, String> {
        let wrong = || format!("`{}` is not the name or address of a host", text::preview(written, 80));
        let name = match url::Host::parse(written).map_err(|_| wrong())? {
            url::Host::Ipv4(address) => return Ok(IpAddr::from(address).into()),
            url::Host::Ipv6(address) => return Ok(IpAddr::from(address).into()),
            url::Host::Domain(name) => name,
        };
        let is_label = |label: &str| {
            !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        match name.strip_suffix('.').unwrap_or(&name) {
            "localhost" => Ok(Self::Local),
            name if name.len() <= LONGEST_NAME && name.split('.').all(is_label) => {
                Ok(Self::Name(name.into()))
            }
            _ => Err(wrong()),
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local => f.write_str("localhost"),
            Self::Name(name) => f.write_str(name),
            Self::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

/// Where a program wants to connect.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

impl Destination {
    /// Returns the entry of `hosts.allow` that would allow it, which is also what a person is asked about.
    pub fn pattern(&self) -> HostPattern {
        let port = Some(self.port).filter(|port| !WEB_PORTS.contains(port));
        HostPattern { hosts: HostSet::One(self.host.clone()), port }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// One entry of a list of hosts.
#[derive(Clone, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct HostPattern {
    hosts: HostSet,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum HostSet {
    All,
    /// The names that end with a dot and this one.
    Below(String),
    One(Host),
    Range(IpNet),
}

impl HostPattern {
    /// Without a port of its own, an entry allows those of the web.
    pub fn allows(&self, Destination { host, port }: &Destination) -> bool {
        self.covers(host) && self.port.map_or(WEB_PORTS.contains(port), |own| own == *port)
    }

    /// Without a port of its own, an entry denies all.
    pub fn denies(&self, Destination { host, port }: &Destination) -> bool {
        self.covers(host) && self.port.is_none_or(|own| own == *port)
    }

    /// Says whether it allows `destination` by more than a `*`, as it takes for a private address.
    pub fn names(&self, destination: &Destination) -> bool {
        self.hosts != HostSet::All && self.allows(destination)
    }

    /// Says whether, as a denial, it leaves nothing of the allowance `other`.
    pub fn overrules(&self, other: &Self) -> bool {
        let covers_its_hosts = match &other.hosts {
            HostSet::One(host) => self.covers(host),
            hosts => self.hosts == *hosts || self.hosts == HostSet::All,
        };
        covers_its_hosts && (self.port.is_none() || self.port == other.port)
    }

    /// Returns the ports of this machine that it names as `localhost`.
    pub fn local_ports(&self) -> &[u16] {
        match (&self.hosts, &self.port) {
            (HostSet::One(Host::Local), Some(port)) => std::slice::from_ref(port),
            (HostSet::One(Host::Local), None) => &WEB_PORTS,
            _ => &[],
        }
    }

    fn covers(&self, host: &Host) -> bool {
        match (&self.hosts, host) {
            (HostSet::All, _) => true,
            (HostSet::One(own), _) => own == host,
            (HostSet::Range(range), _) => host.address().is_some_and(|address| range.contains(&address)),
            (HostSet::Below(parent), Host::Name(name)) => {
                name.strip_suffix(parent).is_some_and(|child| child.ends_with('.'))
            }
            (HostSet::Below(_), Host::Local | Host::Address(_)) => false,
        }
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let written = written.trim();
        let whole = || Some(Self { hosts: HostSet::parse(written)?, port: None });
        let with_port = || {
            let (hosts, port) = written.rsplit_once(':')?;
            let port = port.parse().ok().filter(|port| *port != 0)?;
            Some(Self { hosts: HostSet::parse(hosts)?, port: Some(port) })
        };
        whole().or_else(with_port).ok_or_else(|| {
            format!(
                "`{}` is not a host such as packages.example, *.example, localhost:5432 or 10.0.0.0/8",
                text::preview(written, 80)
            )
        })
    }
}

impl HostSet {
    fn parse(written: &str) -> Option<Self> {
        if written == "*" {
            return Some(Self::All);
        }
        if let Ok(range) = written.parse::<IpNet>() {
            return Some(Self::Range(range.trunc()));
        }
        if let Ok(address) = written.parse::<Ipv6Addr>() {
            return Some(Self::One(IpAddr::from(address).into()));
        }
        match written.strip_prefix("*.").map(str::parse) {
            None => written.parse().ok().map(Self::One),
            Some(Ok(Host::Name(parent))) => Some(Self::Below(parent)),
            Some(_) => None,
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            HostSet::All => f.write_str("*")?,
            HostSet::Below(parent) => write!(f, "*.{parent}")?,
            HostSet::One(host) => write!(f, "{host}")?,
            HostSet::Range(range) => write!(f, "{range}")?,
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    #[test]
    fn every_spelling_of_an_entry_comes_to_one_that_reads_back() {
        let cases = [
            (" PACKAGES.Example. ", "packages.example"),
            ("*.Example:8443", "*.example:8443"),
            ("bücher.example", "xn--bcher-kva.example"),
            ("127.0.0.1:5432", "localhost:5432"),
            ("[::1]:5432", "localhost:5432"),
            ("0x7f.1", "localhost"),
            ("2130706433", "localhost"),
            ("[::ffff:10.0.0.5]:81", "10.0.0.5:81"),
            ("fd00::5", "[fd00::5]"),
            ("10.1.2.3/8:8080", "10.0.0.0/8:8080"),
            ("fd00::/8:8080", "fd00::/8:8080"),
            ("*", "*"),
        ];
        for (written, canonical) in cases {
            let pattern: HostPattern = written.parse().unwrap();
            assert_eq!(pattern.to_string(), canonical);
            assert_eq!(canonical.parse(), Ok(pattern));
        }
    }

    #[test]
    fn what_is_no_host_is_refused() {
        let long = "a.".repeat(128) + "example";
        let wrong = [
            "",
            "https://a.example",
            "a.example/path",
            "a.example:0",
            "a.example:70000",
            "a.example:*",
            "a*.example",
            "*.*.example",
            "*.10.0.0.1",
            ".example",
            "a..example",
            "me@a.example",
            "a`b.example",
            "a b",
            &long,
        ];
        for written in wrong {
            assert!(written.parse::<HostPattern>().is_err(), "{written}");
        }
    }

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn any_entry_reads_back_as_itself(
            written in junk::text("a¦B¦.¦.¦*.¦:¦::¦[¦]¦/¦0¦1¦8¦0x7f¦ffff¦%2e¦xn--¦localhost¦ü¦。¦-"),
            length in 1..40usize,
        ) {
            // Few long texts are hosts.
            if let Ok(pattern) = text::head(&written, length).parse::<HostPattern>() {
                prop_assert_eq!(pattern.to_string().parse(), Ok(pattern));
            }
        }
    }
}
