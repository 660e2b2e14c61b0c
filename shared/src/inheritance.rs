//! What a process hands down to its children besides variables: its umask, limits, niceness and CPUs.
//!
//! They belong to a session as its environment does, and travel with that.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;

use rustix::fs::Mode;
use rustix::process::{self, Resource, Rlimit};
use serde::{Deserialize, Serialize};

/// A client sends its inheritance, in MessagePack, as the value of this variable. No program gets it.
pub const VARIABLE: &str = "SNAGA_INHERITANCE";

/// Each limit goes by its option of `ulimit`.
const RESOURCES: [(char, Resource); 9] = [
    ('c', Resource::Core),
    ('d', Resource::Data),
    ('f', Resource::Fsize),
    ('l', Resource::Memlock),
    ('n', Resource::Nofile),
    ('s', Resource::Stack),
    ('t', Resource::Cpu),
    ('u', Resource::Nproc),
    ('v', Resource::As),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inheritance {
    pub umask: u32,
    nice: i32,
    limits: Vec<Limit>,
    /// This is empty where the system does not say.
    cpus: Vec<usize>,
}

/// `None` is no limit.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Limit {
    option: char,
    soft: Option<u64>,
    hard: Option<u64>,
}

impl Inheritance {
    /// Returns what this process had at the first call, which must come before other threads create files.
    pub fn own() -> &'static Self {
        static OWN: OnceLock<Inheritance> = OnceLock::new();
        OWN.get_or_init(|| {
            // The only way to read it is to set it.
            let umask = process::umask(Mode::RWXG | Mode::RWXO);
            process::umask(umask);
            let limit = |(option, resource)| {
                let Rlimit { current, maximum } = process::getrlimit(resource);
                Limit { option, soft: current, hard: maximum }
            };
            Self {
                umask: umask.as_raw_mode() as _,
                nice: process::getpriority_process(None).unwrap_or(0),
                limits: RESOURCES.map(limit).into(),
                cpus: affinity::own(),
            }
        })
    }

    pub fn encode(&self) -> Vec<u8> {
        rmp_serde::to_vec_named(self).unwrap_or_default()
    }

    /// Names what this process cannot give to a child, since only root can raise it again.
    pub fn out_of_reach(&self) -> Vec<String> {
        let own = Self::own();
        let is_too_high = |(wanted, resource): &(Limit, Resource)| {
            lower(wanted.soft, process::getrlimit(*resource).maximum) != wanted.soft
        };
        let limits =
            self.known_limits().filter(is_too_high).map(|(it, _)| format!("`ulimit -{}`", it.option));
        (self.nice < own.nice).then(|| "`nice`".to_owned()).into_iter().chain(limits).collect()
    }

    /// Has `command` start with as much of this as the system allows.
    pub fn impose_on(&self, command: &mut Command) {
        let umask = Mode::from_raw_mode((self.umask & 0o777) as _);
        let nice = self.nice;
        let limits: Vec<_> = self.known_limits().collect();
        let set_cpus = affinity::setter(&self.cpus);
        let in_child = move || {
            process::umask(umask);
            let _ = process::setpriority_process(None, nice);
            set_cpus();
            for (wanted, resource) in &limits {
                let maximum = lower(wanted.hard, process::getrlimit(*resource).maximum);
                let _ =
                    process::setrlimit(*resource, Rlimit { current: lower(wanted.soft, maximum), maximum });
            }
            Ok(())
        };
        // SAFETY: the closure makes system calls, and neither allocates nor locks.
        unsafe { command.pre_exec(in_child) };
    }

    fn known_limits(&self) -> impl Iterator<Item = (Limit, Resource)> {
        RESOURCES.into_iter().filter_map(|(option, resource)| {
            Some((*self.limits.iter().find(|limit| limit.option == option)?, resource))
        })
    }
}

/// Frees this process from the soft limits that would end it, or fail it, after days of work.
pub fn lift_own_limits() {
    for resource in [Resource::Cpu, Resource::Fsize, Resource::Data, Resource::As] {
        let maximum = process::getrlimit(resource).maximum;
        let _ = process::setrlimit(resource, Rlimit { current: maximum, maximum });
    }
}

fn lower(one: Option<u64>, other: Option<u64>) -> Option<u64> {
    one.into_iter().chain(other).min()
}

#[cfg(target_os = "linux")]
mod affinity {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    pub fn own() -> Vec<usize> {
        let set = sched_getaffinity(None).unwrap_or_default();
        (0..CpuSet::MAX_CPU).filter(|cpu| set.is_set(*cpu)).collect()
    }

    pub fn setter(cpus: &[usize]) -> impl Fn() + use<> {
        let mut set = CpuSet::new();
        cpus.iter().filter(|cpu| **cpu < CpuSet::MAX_CPU).for_each(|cpu| set.set(*cpu));
        // A set without a usable CPU is refused, and changes nothing.
        move || {
            let _ = sched_setaffinity(None, &set);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod affinity {
    pub fn own() -> Vec<usize> {
        Vec::new()
    }

    pub fn setter(_: &[usize]) -> impl Fn() + use<> {
        || {}
    }
}
