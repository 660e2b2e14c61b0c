//! The file system as one command sees it: all read-only, then a mount for each rule.

use std::collections::HashSet;
use std::ffi::CString;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use libc::{MOUNT_ATTR_NODEV, MOUNT_ATTR_NOSUID, MOUNT_ATTR_RDONLY};
use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
use rustix::mount::{
    MountFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags, mount, mount_bind, move_mount, open_tree,
    unmount,
};

use super::identity::FOREIGN_GROUP;
use super::syscall::checked;
use crate::exec::sandbox::confinement::{Confinement, PathAccess};
use crate::exec::sandbox::scratch::Scratch;

/// A read-only mount does not stop writes to a device, and root owns the disks.
const WRITABLE: u64 = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;
const READ_ONLY: u64 = WRITABLE | MOUNT_ATTR_RDONLY;
const DEVICE: u64 = MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY;

impl Scratch {
    fn empty_file(&self) -> PathBuf {
        self.0.join("empty")
    }

    fn sealed_folder(&self) -> PathBuf {
        self.0.join("sealed")
    }

    fn layer(&self, cache: &Path) -> PathBuf {
        self.0.join(&blake3::hash(cache.as_os_str().as_encoded_bytes()).to_hex()[..16])
    }
}

pub fn prepare(Confinement { scratch, .. }: &Confinement) -> io::Result<()> {
    fs::create_dir_all(&scratch.0)?;
    File::options().append(true).create(true).open(scratch.empty_file())?;
    Ok(())
}

/// Makes the folder that stands for a denied one if commands run as root, who could search a cover and would
/// find every file missing. Only a process outside the namespace can.
pub fn seal_folder_against_root(Confinement { paths, scratch, .. }: &Confinement) -> io::Result<()> {
    let is_needed = paths.iter().any(|(_, access)| *access == PathAccess::Denied);
    if !is_needed || !rustix::process::geteuid().is_root() {
        return Ok(());
    }
    let folder = scratch.sealed_folder();
    fs::create_dir_all(&folder)?;
    // A container may lack the group. The folder is then no worse than a cover.
    let _ = chown(&folder, None, Some(FOREIGN_GROUP));
    fs::set_permissions(folder, Permissions::from_mode(0o444))
}

/// Mounts a writable layer over each cache that has not been `tried` yet, beside it for now. A cache
/// that the kernel cannot layer stays read-only.
pub fn layer_caches(Confinement { paths, scratch, .. }: &Confinement, tried: &mut HashSet<PathBuf>) {
    for (cache, access) in paths {
        if *access == PathAccess::Cache && tried.insert(scratch.layer(cache)) {
            let _ = layer(cache, &scratch.layer(cache));
        }
    }
}

/// A layer remembers which names were missing below it, and so would hide what has been fetched since.
pub fn lift_layers(tried: &mut HashSet<PathBuf>) {
    for folder in tried.drain() {
        // This fails where the kernel has refused the layer.
        let _ = unmount(folder.join("merged"), UnmountFlags::DETACH);
    }
}

fn layer(cache: &Path, folder: &Path) -> io::Result<()> {
    let upper = folder.join("upper");
    let work = folder.join("work");
    let merged = folder.join("merged");
    for part in [&upper, &work, &merged] {
        fs::create_dir_all(part)?;
    }
    // Without `volatile` each unmount syncs the whole disk. With it, this mark forbids the next mount.
    let _ = fs::remove_dir_all(work.join("work/incompat"));
    // They are named by descriptor, since a path may hold the commas and colons that separate options.
    let lower = File::open(cache)?;
    let upper = File::open(upper)?;
    let work = File::open(work)?;
    let name = |folder: &File| format!("/proc/self/fd/{}", folder.as_raw_fd());
    let layers = format!("lowerdir={},upperdir={},workdir={}", name(&lower), name(&upper), name(&work));
    let options = CString::new(format!("{layers},userxattr,volatile"))?;
    Ok(mount("overlay", merged, "overlay", MountFlags::empty(), options.as_c_str())?)
}

enum MountStep {
    Attach { tree: OwnedFd, is_folder: bool },
    Cover(PathAccess),
    Pin,
}

pub fn apply(Confinement { paths, scratch, .. }: &Confinement) -> Result<()> {
    let failed = |path: &Path| format!("cannot mount {}", path.display());
    // All sources are taken first, while nothing is hidden or read-only.
    let mut steps = Vec::new();
    for (path, access) in paths {
        if let Some(step) = plan(path, *access, scratch).with_context(|| failed(path))? {
            steps.push((path, step));
        }
    }
    restrict(File::open("/")?, READ_ONLY, libc::AT_RECURSIVE).context("cannot make the system read-only")?;
    own_terminals().context("cannot mount /dev/pts")?;
    // A container that masks parts of `/proc` allows no fresh one. The self-test then says what shows.
    let _ = own_processes();

    let mut covers = Vec::new();
    for (path, step) in steps {
        let done = match step {
            MountStep::Attach { tree, is_folder } => attach(tree, path, is_folder),
            MountStep::Cover(access) => cover(path, access).map(|cover| covers.push(cover)),
            MountStep::Pin => copy(path).and_then(|tree| attach(tree, path, true)),
        };
        done.with_context(|| failed(path))?;
    }
    // Covers become read-only last, since they hold the mount points of what shows within them.
    for cover in covers {
        restrict(cover, READ_ONLY, 0)?;
    }
    Ok(())
}

/// Mounts a guard again, unless it still holds or nothing is there to guard. Returns whether it did.
pub fn restore(path: &Path, access: PathAccess) -> io::Result<bool> {
    let Ok(found) = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::TYPE) else { return Ok(false) };
    if found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT) {
        return Ok(false);
    }
    let is_folder = fs::symlink_metadata(path)?.is_dir();
    if access.conceals() && is_folder {
        restrict(cover(path, access)?, READ_ONLY, 0)?;
        return Ok(true);
    }
    // The empty file is out of sight by now, and a device on such a mount cannot be opened.
    let tree = copy(if access.conceals() { Path::new("/dev/null") } else { path })?;
    restrict(&tree, READ_ONLY, libc::AT_RECURSIVE)?;
    attach(tree, path, is_folder)?;
    Ok(true)
}

/// Returns `None` if there is nothing to mount, or nothing that this user could reach.
fn plan(path: &Path, access: PathAccess, scratch: &Scratch) -> io::Result<Option<MountStep>> {
    let Ok(is_folder) = fs::symlink_metadata(path).map(|found| found.is_dir()) else { return Ok(None) };
    let (source, limits) = match access {
        PathAccess::System => return Ok(None),
        PathAccess::Pinned => return Ok(Some(MountStep::Pin)),
        PathAccess::Denied if is_folder && scratch.sealed_folder().exists() => {
            (scratch.sealed_folder(), READ_ONLY)
        }
        PathAccess::Hidden | PathAccess::Denied if is_folder => return Ok(Some(MountStep::Cover(access))),
        PathAccess::Denied => ("/dev/null".into(), READ_ONLY),
        PathAccess::Hidden => (scratch.empty_file(), READ_ONLY),
        PathAccess::Read | PathAccess::Reserved(_) => (path.to_owned(), READ_ONLY),
        PathAccess::Write => (path.to_owned(), WRITABLE),
        PathAccess::Device => (path.to_owned(), DEVICE),
        PathAccess::Private => {
            let private = scratch.private(path);
            fs::create_dir_all(&private)?;
            (private, WRITABLE)
        }
        PathAccess::Cache => {
            let folder = scratch.layer(path);
            let device = |path: &Path| Some(path.metadata().ok()?.dev());
            let is_layered =
                device(&folder.join("merged")).is_some_and(|merged| Some(merged) != device(&folder));
            if is_layered { (folder.join("merged"), WRITABLE) } else { (path.to_owned(), READ_ONLY) }
        }
    };
    let tree = copy(&source)?;
    restrict(&tree, limits, libc::AT_RECURSIVE)?;
    Ok(Some(MountStep::Attach { tree, is_folder }))
}

/// Makes a detached copy of the mounts at `path`. Of a link, it takes the link itself.
fn copy(path: &Path) -> io::Result<OwnedFd> {
    let clone = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC;
    Ok(open_tree(CWD, path, clone | OpenTreeFlags::AT_RECURSIVE | OpenTreeFlags::AT_SYMLINK_NOFOLLOW)?)
}

fn attach(tree: OwnedFd, path: &Path, is_folder: bool) -> io::Result<()> {
    ensure_mount_point(path, is_folder)?;
    Ok(move_mount(tree, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

fn cover(path: &Path, access: PathAccess) -> io::Result<File> {
    ensure_mount_point(path, true)?;
    // Without the right to search a folder, nobody can tell that a name is missing from it.
    let mode = if access == PathAccess::Denied { c"mode=444" } else { c"mode=755" };
    mount("hidden", path, "tmpfs", MountFlags::empty(), mode)?;
    File::open(path)
}

/// Creates a mount point that is missing, which happens only within a hidden or private folder.
fn ensure_mount_point(path: &Path, is_folder: bool) -> io::Result<()> {
    if fs::symlink_metadata(path).is_ok() {
        return Ok(());
    }
    match path.parent() {
        Some(folder) if !is_folder => {
            fs::create_dir_all(folder)?;
            File::create_new(path)?;
            Ok(())
        }
        _ => fs::create_dir_all(path),
    }
}

/// Lets commands open terminals, and see none of the user's.
fn own_terminals() -> io::Result<()> {
    mount("devpts", "/dev/pts", "devpts", MountFlags::NOSUID | MountFlags::NOEXEC, c"ptmxmode=666")?;
    Ok(mount_bind("/dev/pts/ptmx", "/dev/ptmx")?)
}

/// Lets commands see the session's processes, and no others.
fn own_processes() -> io::Result<()> {
    let flags = MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    Ok(mount("proc", "/proc", "proc", flags, None)?)
}

/// Applies `limits`, and cuts the tree off from mounts that appear later, which would be writable.
fn restrict(tree: impl AsFd, limits: u64, depth: libc::c_int) -> io::Result<()> {
    let change =
        libc::mount_attr { attr_set: limits, attr_clr: 0, propagation: libc::MS_PRIVATE as _, userns_fd: 0 };
    let tree = tree.as_fd().as_raw_fd();
    let flags = libc::AT_EMPTY_PATH | depth;
    // SAFETY: the descriptor is open, and the call only reads the string and `change`, whose size it is told.
    checked(unsafe {
        libc::syscall(libc::SYS_mount_setattr, tree, c"".as_ptr(), flags, &change, size_of_val(&change))
    })
}
