//! End to end: the real binary, its socket, SQLite and a pty, against a scripted model server.
//! One test binary, because linking is the slow part of a build.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

mod support;

mod abilities;
mod account;
mod acp;
mod agent;
mod answers;
mod approvals;
mod arguments;
mod attention;
mod attribution;
mod broker;
mod cli;
mod commands;
mod compaction;
mod dialects;
mod doctor;
mod fallback;
mod files;
mod forks;
mod fuzz;
mod goal;
mod guides;
mod hooks;
mod importing;
mod inheritance;
mod instructions;
mod intents;
mod jobs;
mod landing;
mod layering;
mod leftovers;
mod limits;
mod links;
mod manual;
mod mcp;
mod media;
mod memory;
mod metering;
mod models;
mod modes;
mod network;
#[cfg(target_os = "linux")]
mod night;
mod overflow;
mod overnight;
mod overwriting;
mod patches;
mod protocol;
mod providers;
mod pruning;
mod reach;
mod recovery;
mod references;
mod released;
mod remote;
mod review;
mod rules;
#[cfg(target_os = "linux")]
mod sandbox;
mod screen;
mod scripts;
mod search;
mod searching;
mod secrets;
mod settings;
mod sharing;
mod simulation;
mod skills;
mod storage;
mod surroundings;
mod switching;
mod team;
mod terminals;
mod time;
mod trust;
mod tui;
mod undo;
mod upgrade;
mod upload;
mod web;
mod workflows;
