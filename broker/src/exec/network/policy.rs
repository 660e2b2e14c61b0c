//! Whether a session may connect somewhere. This is pure, and the proxy and `web_fetch` both go by it.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};

use serde::{Deserialize, Serialize};

use super::addresses::is_public;
use crate::settings::{Destination, Host, HostPattern};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HostPolicy {
    pub allow: Vec<HostPattern>,
    pub deny: Vec<HostPattern>,
    /// A person has denied these in this session.
    pub declined: Vec<DeclinedHost>,
    /// The questions about these have expired, and are not put again for now.
    pub unanswered: Vec<HostPattern>,
    /// The names of these hold a secret, so no question can show them.
    pub secretive: Vec<HostPattern>,
    /// `snaga web` listens on these ports of the loopback, which no list can open.
    #[serde(default)]
    pub page_ports: Vec<u16>,
    pub unlisted: Unlisted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeclinedHost {
    pub host: HostPattern,
    pub reason: Option<String>,
}

/// What happens to a host that no list has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Unlisted {
    /// Nobody is there to ask.
    #[default]
    Refuse,
    Ask,
    AllowPublic,
    AllowAll,
}

#[derive(Debug, PartialEq)]
pub enum Ruling {
    Allow,
    Ask,
    Refuse(Refusal),
}

/// Why a host is not reached. The model reads this, so each names the setting that would change it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("hosts.deny lists it")]
    Denied,
    #[error("the user denied it. Do not try to get around that")]
    Declined,
    #[error("the user denied it, saying: {0}")]
    DeclinedSaying(String),
    #[error("it is not in hosts.allow, and nobody is there to allow it")]
    Unattended,
    #[error("it is not in hosts.allow, and nobody answered within approval.timeout")]
    Unanswered,
    #[error("it is not in hosts.allow, and too many questions about hosts are open")]
    TooManyQuestions,
    #[error("it is not in hosts.allow, and its name holds a secret")]
    HoldsSecret,
    #[error("it leads to a private address, which hosts.allow would have to name as \"{0}\"")]
    Private(HostPattern),
    #[error("it is the page of `snaga web`, which the agent may never reach")]
    OwnPage,
}

impl HostPolicy {
    /// Judges a destination as it is written. A name is not looked up until it is allowed, since the
    /// look-up itself would carry it out of the machine.
    pub fn judge(&self, destination: &Destination) -> Ruling {
        if let Err(refusal) = self.check(destination) {
            return Ruling::Refuse(refusal);
        }
        if self.allow.iter().any(|entry| entry.allows(destination)) {
            return Ruling::Allow;
        }
        match self.unlisted {
            Unlisted::AllowPublic | Unlisted::AllowAll => Ruling::Allow,
            Unlisted::Refuse => Ruling::Refuse(Refusal::Unattended),
            Unlisted::Ask if self.unanswered.contains(&destination.pattern()) => {
                Ruling::Refuse(Refusal::Unanswered)
            }
            Unlisted::Ask if self.secretive.contains(&destination.pattern()) => {
                Ruling::Refuse(Refusal::HoldsSecret)
            }
            Unlisted::Ask => Ruling::Ask,
        }
    }

    /// Checks all the addresses that an allowed name has resolved to.
    pub fn check_addresses(&self, addresses: &[SocketAddr]) -> Result<(), Refusal> {
        let destination =
            |address: &SocketAddr| Destination { host: address.ip().into(), port: address.port() };
        addresses.iter().try_for_each(|address| self.check(&destination(address)))
    }

    /// Returns the ports of this machine's loopback that commands may reach.
    pub fn local_ports(&self) -> BTreeSet<u16> {
        let named = self.allow.iter().flat_map(HostPattern::local_ports).copied();
        named.filter(|&port| self.check(&Destination { host: Host::Local, port }).is_ok()).collect()
    }

    /// Refuses what no answer to a question could allow.
    fn check(&self, destination: &Destination) -> Result<(), Refusal> {
        let is_here = |address: IpAddr| address.is_loopback() || address.is_unspecified();
        if self.page_ports.contains(&destination.port) && destination.host.address().is_some_and(is_here) {
            return Err(Refusal::OwnPage);
        }
        if let Some(declined) = self.declined.iter().find(|declined| declined.host.denies(destination)) {
            return Err(declined.reason.clone().map_or(Refusal::Declined, Refusal::DeclinedSaying));
        }
        if self.deny.iter().any(|entry| entry.denies(destination)) {
            return Err(Refusal::Denied);
        }
        let is_private = destination.host.address().is_some_and(|address| !is_public(address));
        let is_named = self.allow.iter().any(|entry| entry.names(destination));
        if is_private && !is_named && self.unlisted != Unlisted::AllowAll {
            return Err(Refusal::Private(destination.pattern()));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(allow: &str, deny: &str, unlisted: Unlisted) -> HostPolicy {
        let list = |written: &str| written.split_whitespace().map(|entry| entry.parse().unwrap()).collect();
        HostPolicy { allow: list(allow), deny: list(deny), unlisted, ..HostPolicy::default() }
    }

    fn judge(policy: &HostPolicy, destination: &str) -> &'static str {
        let (host, port) = destination.rsplit_once(':').unwrap();
        match policy.judge(&Destination { host: host.parse().unwrap(), port: port.parse().unwrap() }) {
            Ruling::Allow => "allow",
            Ruling::Ask => "ask",
            Ruling::Refuse(Refusal::Denied) => "denied",
            Ruling::Refuse(Refusal::Private(_)) => "private",
            Ruling::Refuse(Refusal::Unattended) => "unattended",
            Ruling::Refuse(other) => panic!("{other}"),
        }
    }

    #[test]
    fn a_destination_is_judged_by_the_lists() {
        let cases = [
            ("a.example", "", "a.example:443", "allow"),
            ("a.example", "", "A.example.:80", "allow"),
            ("a.example", "", "a.example:22", "ask"),
            ("a.example:22", "", "a.example:22", "allow"),
            ("a.example:22", "", "a.example:443", "ask"),
            ("a.example", "", "b.a.example:443", "ask"),
            ("a.example", "", "a.example.b.example:443", "ask"),
            ("*.a.example", "", "c.b.a.example:443", "allow"),
            ("*.a.example", "", "a.example:443", "ask"),
            ("*.a.example", "", "ba.example:443", "ask"),
            ("*.example", "a.example", "a.example:443", "denied"),
            ("a.example:22", "*.example", "a.example:22", "denied"),
            ("a.example", "a.example:80", "a.example:443", "allow"),
            ("", "", "203.0.113.7:443", "ask"),
            ("*", "", "203.0.113.7:443", "allow"),
            ("*", "203.0.113.0/24", "[::ffff:203.0.113.7]:443", "denied"),
            ("*", "", "localhost:80", "private"),
            ("*:5432", "", "0x7f.1:5432", "private"),
            ("", "", "[::ffff:10.0.0.5]:80", "private"),
            ("localhost:5432", "", "[::1]:5432", "allow"),
            ("localhost:5432", "", "localhost:5433", "private"),
            ("localhost:5432", "", "0.0.0.0:5432", "private"),
            ("localhost:5432", "*", "localhost:5432", "denied"),
            ("10.0.0.0/8", "", "10.0.0.5:443", "allow"),
            ("10.0.0.0/8", "", "10.0.0.5:22", "private"),
        ];
        for (allow, deny, destination, expected) in cases {
            let judged = judge(&policy(allow, deny, Unlisted::Ask), destination);
            assert_eq!(judged, expected, "{destination} with [{allow}] and not [{deny}]");
        }
    }

    #[test]
    fn what_is_unlisted_never_overrules_a_denial() {
        for (unlisted, public, private) in [
            (Unlisted::Refuse, "unattended", "private"),
            (Unlisted::AllowPublic, "allow", "private"),
            (Unlisted::AllowAll, "allow", "allow"),
        ] {
            let policy = policy("", "denied.example", unlisted);
            let judged = ["a.example:443", "10.0.0.5:443", "denied.example:443"].map(|it| judge(&policy, it));
            assert_eq!(judged, [public, private, "denied"]);
        }
    }

    #[test]
    fn nothing_opens_the_port_of_the_page() {
        let policy = HostPolicy { page_ports: vec![7], ..policy("localhost:7 *:7", "", Unlisted::AllowAll) };
        for address in ["127.0.0.1:7", "0.0.0.0:7", "[::1]:7", "[::ffff:127.0.0.1]:7"] {
            assert_eq!(policy.check_addresses(&[address.parse().unwrap()]), Err(Refusal::OwnPage));
        }
        assert_eq!(judge(&policy, "a.example:7"), "allow");
        assert!(policy.local_ports().is_empty());
    }

    #[test]
    fn every_address_behind_a_name_is_checked() {
        let policy = policy("* 10.0.0.5", "198.51.100.0/24", Unlisted::Ask);
        let check =
            |second: &str| policy.check_addresses(&["203.0.113.7:443", second].map(|it| it.parse().unwrap()));
        assert_eq!(check("10.0.0.5:443"), Ok(()));
        assert_eq!(check("10.0.0.6:443"), Err(Refusal::Private("10.0.0.6".parse().unwrap())));
        assert_eq!(check("[::ffff:127.0.0.1]:443"), Err(Refusal::Private("localhost".parse().unwrap())));
        assert_eq!(check("198.51.100.1:443"), Err(Refusal::Denied));
    }

    #[test]
    fn only_local_ports_that_are_named_and_not_denied_are_relayed() {
        let policy =
            policy("*:1 a.example:2 127.0.0.1:3 localhost:4 localhost", "localhost:4", Unlisted::Ask);
        assert_eq!(policy.local_ports(), [3, 80, 443].into());
    }
}
