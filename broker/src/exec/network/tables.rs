//! Reads the kernel's tables under `/proc/net`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

const LISTENING: &str = "0A";

#[derive(Debug, PartialEq)]
pub struct ListeningSocket {
    /// A client in the same namespace reaches it here.
    pub address: SocketAddr,
    pub inode: u64,
}

/// Yields the listening sockets in the text of `tcp` or `tcp6`.
pub fn listening_sockets(table: &str) -> impl Iterator<Item = ListeningSocket> {
    table.lines().filter_map(|row| {
        let fields: Vec<_> = row.split_whitespace().collect();
        let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else { return None };
        let (address, port) = local.split_once(':')?;
        let address = match parse_address(address)? {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            address => address,
        };
        let address = SocketAddr::new(address, u16::from_str_radix(port, 16).ok()?);
        Some(ListeningSocket { address, inode: inode.parse().ok()? })
    })
}

/// The kernel prints an address as 32-bit words, each in the machine's own byte order.
fn parse_address(hex: &str) -> Option<IpAddr> {
    let mut bytes = Vec::new();
    for word in hex.as_bytes().chunks(8) {
        bytes.extend(u32::from_str_radix(str::from_utf8(word).ok()?, 16).ok()?.to_ne_bytes());
    }
    match <[u8; 4]>::try_from(bytes) {
        Ok(short) => Some(short.into()),
        Err(long) => Some(IpAddr::from(<[u8; 16]>::try_from(long).ok()?).to_canonical()),
    }
}

/// What has happened in a network namespace since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counters {
    /// These packets had no route, or went to a name server that listens only on the host's loopback.
    pub undeliverable: u64,
    pub refused_connections: u64,
    pub accepted_connections: u64,
}

impl Counters {
    /// Reads the texts of `snmp` and `snmp6`.
    pub fn read(ipv4: &str, ipv6: &str) -> Self {
        // A row of names is followed by a row of numbers.
        let in_rows = |group: &str, name: &str| {
            let mut rows = ipv4.lines().filter_map(|row| row.strip_prefix(group)).map(str::split_whitespace);
            let (_, count) = rows.next()?.zip(rows.next()?).find(|(found, _)| *found == name)?;
            count.parse().ok()
        };
        let in_lines =
            |name: &str| ipv6.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
        let undeliverable: [Option<u64>; 3] =
            [in_rows("Ip:", "OutNoRoutes"), in_rows("Udp:", "NoPorts"), in_lines("Ip6OutNoRoutes")];
        Self {
            undeliverable: undeliverable.into_iter().flatten().fold(0, u64::saturating_add),
            refused_connections: in_rows("Tcp:", "AttemptFails").unwrap_or(0),
            accepted_connections: in_rows("Tcp:", "PassiveOpens").unwrap_or(0),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::junk;

    #[test]
    #[cfg(target_endian = "little")]
    fn listening_sockets_are_found_with_an_address_that_reaches_them() {
        let row = |local: &str, state: &str| {
            format!("   0: {local} 00000000:0000 {state} 00000000:00000000 00:00000000 00000000  0  0 77 1\n")
        };
        let table = [
            "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n".into(),
            row("00000000:0BB8", "0A"),
            row("0200007F:0050", "0A"),
            row("0100007F:0051", "01"),
            row("00000000000000000000000000000000:0052", "0A"),
            row("00000000000000000000000001000000:0053", "0A"),
            row("0000000000000000FFFF00000100007F:0054", "0A"),
        ]
        .concat();
        let found: Vec<_> = listening_sockets(&table).map(|socket| socket.address.to_string()).collect();
        assert_eq!(found, ["127.0.0.1:3000", "127.0.0.2:80", "[::1]:82", "[::1]:83", "127.0.0.1:84"]);
    }

    #[test]
    fn counters_are_found_by_their_names() {
        let ipv4 = "Ip: Forwarding OutNoRoutes\nIp: 2 1\nTcp: MaxConn PassiveOpens AttemptFails\nTcp: -1 5 6\n\
                    Udp: NoPorts\nUdp: 10\nUdpLite: NoPorts\nUdpLite: 1000\n";
        let expected = Counters { undeliverable: 111, refused_connections: 6, accepted_connections: 5 };
        assert_eq!(Counters::read(ipv4, "Ip6InNoRoutes \t7\nIp6OutNoRoutes   \t100\n"), expected);
    }

    const TABLES: &str = " ¦ ¦\n¦:¦0A¦0¦0100007F¦한¦+¦18446744073709551615¦0: ¦ 0 0A 0 0 0 0 0 7¦Ip: OutNoRoutes\nIp: ¦\
        \nUdp: NoPorts\nUdp: 1\n¦Ip6OutNoRoutes ";

    proptest! {
        #![proptest_config(junk::config())]

        #[test]
        fn a_row_is_read_whatever_stands_before_it(before in junk::text(TABLES), ip in 1..u32::MAX, port: u16, inode: u64) {
            let table = format!("{before}\n0: {ip:08X}:{port:04X} 00000000:0000 0A 0 0 0 0 0 {inode} 1\n");
            let address = SocketAddr::from((ip.to_ne_bytes(), port));
            prop_assert_eq!(listening_sockets(&table).last(), Some(ListeningSocket { address, inode }));
        }

        #[test]
        fn a_counter_is_read_whatever_follows_it(after in junk::text(TABLES), count: u64) {
            let counters = Counters::read(&format!("Tcp: PassiveOpens\nTcp: {count}\n{after}"), &after);
            prop_assert_eq!(counters.accepted_connections, count);
        }
    }
}
