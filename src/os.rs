//! All that differs between Unix and Windows.

pub use imp::*;

#[cfg(unix)]
mod imp {
    use std::fs::{File, Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    use std::path::Path;
    use std::process::{Child, Command};

    pub fn mode_of(metadata: &Metadata) -> u32 {
        metadata.permissions().mode() & 0o7777
    }

    /// The umask applies to `mode`.
    pub fn create_new(path: &Path, mode: u32) -> io::Result<File> {
        File::options().write(true).create_new(true).mode(mode).open(path)
    }

    pub fn permissions(mode: u32) -> Option<Permissions> {
        Some(Permissions::from_mode(mode))
    }

    pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, link)
    }

    /// Makes the names in a folder survive a power cut.
    pub fn sync_folder(folder: &Path) -> io::Result<()> {
        File::open(folder)?.sync_all()
    }

    pub fn spawn_group(command: &mut Command) -> io::Result<Child> {
        command.process_group(0).spawn()
    }

    /// Ends a child of `spawn_group` that has not been waited for, and all that it started.
    pub fn end_group(child: &Child) {
        // SAFETY: killpg takes no pointer, and the group's id is not reused before the child is waited for.
        unsafe { libc::killpg(child.id().cast_signed(), libc::SIGKILL) };
    }
}

#[cfg(windows)]
mod imp {
    use std::fs::{File, Metadata, Permissions};
    use std::io;
    use std::path::Path;
    use std::process::{Child, Command};

    pub fn mode_of(_: &Metadata) -> u32 {
        0o644
    }

    pub fn create_new(path: &Path, _: u32) -> io::Result<File> {
        File::create_new(path)
    }

    pub fn permissions(_: u32) -> Option<Permissions> {
        None
    }

    pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
        if link.with_file_name(target).is_dir() {
            std::os::windows::fs::symlink_dir(target, link)
        } else {
            std::os::windows::fs::symlink_file(target, link)
        }
    }

    pub fn sync_folder(_: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn spawn_group(command: &mut Command) -> io::Result<Child> {
        command.spawn()
    }

    pub fn end_group(child: &Child) {
        let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &child.id().to_string()]).output();
    }
}
