//! What mounts and namespaces leave open: signals, sockets, a few system calls, and root's powers.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use landlock::{
    ABI, Access as _, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::exec::sandbox::{Confinement, PathAccess};

/// Builds as root need these. None of them lets a command change its mounts.
const KEPT_BY_ROOT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID);

/// Restricts this thread in the ways that all of a holder's commands inherit.
pub fn this_thread() -> Result<()> {
    // Within a domain that does not allow it, no later one can move a file to another folder.
    let ruleset =
        Ruleset::default().scope(Scope::from_all(ABI::V6))?.handle_access(AccessFs::Refer)?.create()?;
    let status = ruleset.add_rules(path_beneath_rules(["/"], AccessFs::Refer))?.restrict_self()?;
    ensure!(
        status.ruleset == RulesetStatus::FullyEnforced,
        "it takes Linux 6.12 or later, with Landlock enabled"
    );
    seccompiler::apply_filter(&system_call_filter()?).context("cannot install a seccomp filter")
}

fn system_call_filter() -> Result<BpfProgram> {
    use SeccompCmpArgLen::{Dword, Qword};
    use SeccompCmpOp::{Eq, Ne};
    let argument = SeccompCondition::new;
    let refused = [
        // The kernel's keyrings are a credential store.
        (libc::SYS_add_key, vec![]),
        (libc::SYS_keyctl, vec![]),
        (libc::SYS_request_key, vec![]),
        // A network namespace does not hold sockets to a virtual machine's host, and io_uring opens
        // sockets where this filter cannot see.
        (libc::SYS_socket, vec![SeccompRule::new(vec![argument(0, Dword, Eq, libc::AF_VSOCK as u64)?])?]),
        (libc::SYS_io_uring_setup, vec![]),
        // To lower another process's limits is to have the kernel signal it.
        (
            libc::SYS_prlimit64,
            vec![SeccompRule::new(vec![argument(0, Dword, Ne, 0)?, argument(2, Qword, Ne, 0)?])?],
        ),
    ];
    // x86-64 may have each call under a second number too.
    let x32 = refused.clone().map(|(call, rules)| (call | 0x4000_0000, rules));
    let refused = BTreeMap::from_iter(refused.into_iter().chain(x32));
    let refusal = libc::EPERM as u32;
    let machine = std::env::consts::ARCH.try_into()?;
    Ok(SeccompFilter::new(refused, SeccompAction::Allow, SeccompAction::Errno(refusal), machine)?
        .try_into()?)
}

/// Restricts this process, as the last step before `exec`.
pub fn this_command(confinement: &Confinement) -> Result<()> {
    write_only_where_mounted(confinement).context("cannot apply Landlock")?;
    // With `no_new_privs`, which Landlock has set, not even root regains any at `exec`.
    let kept = if rustix::process::geteuid().is_root() { KEPT_BY_ROOT } else { CapabilitySet::empty() };
    let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    set_capabilities(None, sets).context("cannot drop capabilities")
}

/// A read-only mount does not stop writes to a pipe or a socket. A domain of its own also keeps a
/// command from borrowing the mounts of an earlier one through `/proc`.
fn write_only_where_mounted(Confinement { mounts, .. }: &Confinement) -> Result<()> {
    let writes = AccessFs::WriteFile | AccessFs::Refer | AccessFs::ResolveUnix;
    let mounted = mounts.iter().filter(|(_, access)| {
        matches!(access, PathAccess::Write | PathAccess::Private | PathAccess::Cache | PathAccess::Device)
    });
    let own_terminal = rustix::stdio::stdin().is_terminal().then_some("/proc/self/fd/0");
    let terminals = own_terminal.into_iter().chain(["/dev/pts", "/dev/ptmx"]).map(Path::new);
    let rules = path_beneath_rules(mounted.map(|(path, _)| path.as_path()).chain(terminals), writes);
    Ruleset::default().handle_access(writes)?.create()?.add_rules(rules)?.restrict_self()?;
    Ok(())
}
