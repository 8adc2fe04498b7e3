//! The files below the root as they are on disk, with planned changes staged over them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Result};
use crate::format::text;
use crate::os;
use crate::path::{RepoPath, is_within, with_slashes, without_dots};

const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_LINKS: usize = 40;

#[derive(Debug, Clone)]
pub enum Node {
    File { bytes: Arc<[u8]>, mode: Mode },
    Link(PathBuf),
}

#[derive(Debug, Clone, Copy)]
pub enum Mode {
    /// What the umask leaves.
    New {
        executable: bool,
    },
    Exact(u32),
}

impl Mode {
    pub fn bits(self) -> u32 {
        match self {
            Self::New { executable: true } => 0o777,
            Self::New { executable: false } => 0o666,
            Self::Exact(bits) => bits,
        }
    }
}

impl Node {
    pub fn new_file(bytes: &[u8]) -> Self {
        Self::File { bytes: bytes.into(), mode: Mode::New { executable: text::is_script(bytes) } }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::File { bytes, .. } => Some(bytes),
            Self::Link(_) => None,
        }
    }

    /// What is at `path` now, without following a link there. A folder counts as nothing.
    pub fn on_disk(path: &Path) -> Result<Option<Self>> {
        Ok(Entry::read(path)?.into_node())
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Link(one), Self::Link(other)) => one == other,
            _ => self.bytes() == other.bytes(),
        }
    }
}

/// One write or removal. No part of `path` but the last is a link.
#[derive(Debug, Clone)]
pub struct Change {
    pub path: RepoPath,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

#[derive(Clone)]
enum Entry {
    Absent,
    Folder,
    Node(Node),
}

impl Entry {
    fn into_node(self) -> Option<Node> {
        if let Self::Node(node) = self { Some(node) } else { None }
    }

    fn read(path: &Path) -> Result<Self> {
        let read = || {
            let metadata = fs::symlink_metadata(path)?;
            if metadata.is_dir() {
                return Ok(Self::Folder);
            }
            if metadata.is_symlink() {
                return Ok(Self::Node(Node::Link(fs::read_link(path)?)));
            }
            if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
                return Err(io::Error::other(format!(
                    "it is not a regular file of at most {} MiB",
                    MAX_FILE_BYTES >> 20
                )));
            }
            let mut bytes = Vec::with_capacity(metadata.len() as usize);
            fs::File::open(path)?.take(metadata.len()).read_to_end(&mut bytes)?;
            Ok(Self::Node(Node::File { bytes: bytes.into(), mode: Mode::Exact(os::mode_of(&metadata)) }))
        };
        read().or_else(|error: io::Error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Ok(Self::Absent),
            _ => Err(Error::io("read", path, &error)),
        })
    }
}

impl From<Option<Node>> for Entry {
    fn from(node: Option<Node>) -> Self {
        node.map_or(Self::Absent, Self::Node)
    }
}

#[derive(Default)]
struct Disk {
    /// Each path is read once, so that a plan rests on one state of it.
    entries: HashMap<String, Entry>,
    link_targets: BTreeSet<RepoPath>,
    /// There is no folder behind it.
    is_empty: bool,
}

/// Clones share what was read from disk and stage their changes apart.
#[derive(Clone)]
pub struct Tree {
    root: PathBuf,
    disk: Arc<Mutex<Disk>>,
    staged: BTreeMap<RepoPath, Option<Node>>,
}

impl Tree {
    pub fn new(root: &Path) -> Self {
        Self::after(root, Vec::new())
    }

    /// The disk as it will be once `changes` are made, which do not count as staged.
    pub fn after(root: &Path, changes: Vec<Change>) -> Self {
        let entries = changes.into_iter().map(|change| (change.path.to_string(), change.after.into())).collect();
        let disk = Disk { entries, ..Disk::default() };
        Self { root: root.to_owned(), disk: Arc::new(Mutex::new(disk)), staged: BTreeMap::new() }
    }

    /// A tree that holds only what is staged in it.
    pub fn empty() -> Self {
        let tree = Self::new(Path::new(""));
        tree.disk().is_empty = true;
        tree
    }

    /// This tree without its staged changes.
    pub fn unstaged(&self) -> Self {
        Self { root: self.root.clone(), disk: self.disk.clone(), staged: BTreeMap::new() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The bytes of a file, through any links.
    pub fn read(&self, path: &RepoPath) -> Result<Option<Arc<[u8]>>> {
        match self.resolve(path)?.1 {
            Entry::Node(Node::File { bytes, .. }) => Ok(Some(bytes)),
            Entry::Folder => Err(in_the_way(path, "is a folder where a file belongs")),
            _ => Ok(None),
        }
    }

    pub fn read_text(&self, path: &RepoPath) -> Result<Option<String>> {
        let decode = |bytes: Arc<[u8]>| text::decode(&bytes).map(String::from).map_err(|problem| problem.in_file(path));
        self.read(path)?.map(decode).transpose()
    }

    /// Whether there is a file or a link at `path`, wherever that link leads.
    pub fn has(&self, path: &RepoPath) -> bool {
        matches!(self.node(path), Ok(Some(_)))
    }

    pub fn is_link(&self, path: &RepoPath) -> bool {
        matches!(self.node(path), Ok(Some(Node::Link(_))))
    }

    /// `path` with its links followed.
    pub fn real_path(&self, path: &RepoPath) -> Result<RepoPath> {
        Ok(self.resolve(path)?.0)
    }

    /// The files and links below `folder`, sorted. `folder` may be a link; links below it are not entered.
    pub fn list(&self, folder: &RepoPath) -> Result<Vec<RepoPath>> {
        let real = self.real_path(folder)?;
        let mut paths = BTreeSet::new();
        let top = real.under(&self.root);
        if !self.disk().is_empty && top.is_dir() {
            for entry in walkdir::WalkDir::new(&top).min_depth(1) {
                let entry = entry.map_err(|error| Error::io("list", &top, &error.into()))?;
                let path = format!("{real}/{}", with_slashes(entry.relative_path()));
                if entry.file_type().is_dir() {
                    // Reading a file below it then need not ask the disk about it again.
                    self.disk().entries.entry(path).or_insert(Entry::Folder);
                } else {
                    paths.insert(path);
                }
            }
        }
        let mut overlay = |path: &str, exists: bool| {
            if path != real.as_str() && is_within(path, &real) {
                if exists {
                    paths.insert(path.to_owned())
                } else {
                    paths.remove(path)
                };
            }
        };
        self.disk().entries.iter().for_each(|(path, entry)| overlay(path, matches!(entry, Entry::Node(_))));
        self.staged.iter().for_each(|(path, node)| overlay(path, node.is_some()));
        Ok(paths.iter().filter_map(|path| RepoPath::new(format!("{folder}{}", &path[real.len()..])).ok()).collect())
    }

    /// Stages new bytes for a file, through any links. A file that exists keeps its mode.
    pub fn write(&mut self, path: &RepoPath, bytes: &[u8]) -> Result<()> {
        let (real, entry) = self.resolve(path)?;
        for folder in real.folders() {
            if let Entry::Node(_) = self.entry(folder)? {
                return Err(in_the_way(folder, "is a file where a folder belongs"));
            }
        }
        let node = match entry {
            Entry::Node(Node::File { mode, .. }) => Node::File { bytes: bytes.into(), mode },
            _ => Node::new_file(bytes),
        };
        self.staged.insert(real, Some(node));
        Ok(())
    }

    /// Stages the removal of a file, or of a link itself.
    pub fn remove(&mut self, path: &RepoPath) -> Result<()> {
        self.put(path, None)
    }

    /// The file or link at `path` itself.
    pub fn node(&self, path: &RepoPath) -> Result<Option<Node>> {
        Ok(self.locate(path)?.1.into_node())
    }

    /// Stages what is to be at `path` itself, even where that is a link now.
    pub fn put(&mut self, path: &RepoPath, node: Option<Node>) -> Result<()> {
        self.staged.insert(self.locate(path)?.0, node);
        Ok(())
    }

    pub fn changes(&self) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for (path, after) in &self.staged {
            let before = self.on_disk(path)?;
            if before != *after {
                changes.push(Change { path: path.clone(), before, after: after.clone() });
            }
        }
        Ok(changes)
    }

    /// What was read at a real path, whatever is staged over it.
    pub fn on_disk(&self, real: &RepoPath) -> Result<Option<Node>> {
        Ok(self.disk_entry(real)?.into_node())
    }

    /// Where the links that were followed lead. Such a folder stays when it is emptied, or its link would dangle.
    pub fn link_targets(&self) -> BTreeSet<RepoPath> {
        self.disk().link_targets.clone()
    }

    fn disk(&self) -> MutexGuard<'_, Disk> {
        self.disk.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn disk_entry(&self, real: &str) -> Result<Entry> {
        let disk = self.disk();
        if let Some(entry) = disk.entries.get(real) {
            return Ok(entry.clone());
        }
        let is_empty = disk.is_empty;
        // Another thread may go on meanwhile. If both read one path, the first reading stands.
        drop(disk);
        let entry = if is_empty { Entry::Absent } else { Entry::read(&self.root.join(real))? };
        Ok(self.disk().entries.entry(real.to_owned()).or_insert(entry).clone())
    }

    fn entry(&self, real: &str) -> Result<Entry> {
        self.staged.get(real).map_or_else(|| self.disk_entry(real), |node| Ok(node.clone().into()))
    }

    /// Follows the links in the folders of `path`, and not one at its end.
    fn locate(&self, path: &RepoPath) -> Result<(RepoPath, Entry)> {
        let real = match path.rsplit_once('/') {
            Some((folder, name)) => RepoPath::new(format!("{}/{name}", self.real_path(&RepoPath::new(folder)?)?))?,
            None => path.clone(),
        };
        let entry = self.entry(&real)?;
        Ok((real, entry))
    }

    fn resolve(&self, path: &RepoPath) -> Result<(RepoPath, Entry)> {
        let mut path = path.clone();
        'follow: for _ in 0..MAX_LINKS {
            for end in path.match_indices('/').map(|(slash, _)| slash).chain([path.len()]) {
                match self.entry(&path[..end])? {
                    Entry::Node(Node::Link(target)) => {
                        let target = self.link_target(&path[..end], &target)?;
                        path = RepoPath::new(format!("{target}{}", &path[end..]))?;
                        self.disk().link_targets.insert(target);
                        continue 'follow;
                    }
                    entry if end == path.len() => return Ok((path, entry)),
                    // Staged, so what the disk has below it is out of sight.
                    _ if self.staged.contains_key(&path[..end]) && !self.staged.contains_key(&path) => {
                        return Ok((path, Entry::Absent));
                    }
                    _ => {}
                }
            }
        }
        Err(in_the_way(&path, "is a link that leads in a circle"))
    }

    fn link_target(&self, link: &str, target: &Path) -> Result<RepoPath> {
        let absolute = without_dots(&self.root.join(link).with_file_name("").join(target));
        absolute.strip_prefix(&self.root).ok().and_then(|inside| RepoPath::from_native(inside).ok()).ok_or_else(|| {
            in_the_way(link, &format!("is a link to {}, which is outside the root or in .git", target.display()))
        })
    }
}

fn in_the_way(path: &str, what: &str) -> Error {
    Error::new(format!("{path} {what}"), "move it away, or list it in the setting `exclude`")
}
