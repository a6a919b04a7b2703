//! The C library's `FILE`.
//!
//! Every call takes the stream's lock, since states on different threads share the standard streams. That costs
//! little, because text moves in blocks rather than by the byte.

use std::ffi::c_int;
use std::io;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::process::Ending;
use super::{c_string, check};

unsafe extern "C" {
    #[cfg_attr(any(target_vendor = "apple", target_os = "freebsd"), link_name = "__stdinp")]
    static stdin: *mut libc::FILE;
    #[cfg_attr(any(target_vendor = "apple", target_os = "freebsd"), link_name = "__stdoutp")]
    static stdout: *mut libc::FILE;
    #[cfg_attr(any(target_vendor = "apple", target_os = "freebsd"), link_name = "__stderrp")]
    static stderr: *mut libc::FILE;
}

/// An open stream, which this value does not own.
#[derive(Debug)]
pub struct File(NonNull<libc::FILE>);

/// An open stream that is closed when dropped.
#[derive(Debug)]
pub struct OwnedFile(File);

/// An open stream to or from a command, which is waited for when dropped.
#[derive(Debug)]
pub struct Pipe(File);

#[derive(Clone, Copy, Debug)]
pub enum Buffering {
    None = libc::_IONBF as isize,
    Full = libc::_IOFBF as isize,
    Line = libc::_IOLBF as isize,
}

fn opened(pointer: *mut libc::FILE) -> io::Result<File> {
    NonNull::new(pointer).map(File).ok_or_else(io::Error::last_os_error)
}

impl OwnedFile {
    pub fn open(path: &[u8], mode: &[u8]) -> io::Result<Self> {
        let (path, mode) = (c_string(path), c_string(mode));
        // SAFETY: both are C strings.
        opened(unsafe { libc::fopen(path.as_ptr(), mode.as_ptr()) }).map(Self)
    }

    /// A file for reading and writing that is gone once it is closed.
    pub fn temporary() -> io::Result<Self> {
        // SAFETY: the function has no preconditions.
        opened(unsafe { libc::tmpfile() }).map(Self)
    }

    /// # Safety
    /// The stream is open, `fclose` is the way to close it, and nothing else uses it from now on.
    pub unsafe fn from_raw(pointer: NonNull<libc::FILE>) -> Self {
        Self(File(pointer))
    }

    pub fn into_raw(self) -> NonNull<libc::FILE> {
        ManuallyDrop::new(self).0.0
    }

    pub fn file(&self) -> &File {
        &self.0
    }

    pub fn close(self) -> io::Result<()> {
        // SAFETY: the stream is open and is given up here.
        check(unsafe { libc::fclose(self.into_raw().as_ptr()) })
    }
}

impl Drop for OwnedFile {
    fn drop(&mut self) {
        // SAFETY: the stream is open and this is its owner.
        unsafe { libc::fclose(self.0.as_ptr()) };
    }
}

impl Pipe {
    /// Starts a shell command. Everything written so far is flushed first, so that it precedes the command's output.
    pub fn open(command: &[u8], mode: &[u8]) -> io::Result<Self> {
        let (command, mode) = (c_string(command), c_string(mode));
        // SAFETY: both are C strings, and a null stream means every stream.
        opened(unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::popen(command.as_ptr(), mode.as_ptr())
        })
        .map(Self)
    }

    /// # Safety
    /// The stream came from [`Pipe::into_raw`], is open, and nothing else uses it from now on.
    pub unsafe fn from_raw(pointer: NonNull<libc::FILE>) -> Self {
        Self(File(pointer))
    }

    pub fn into_raw(self) -> NonNull<libc::FILE> {
        ManuallyDrop::new(self).0.0
    }

    pub fn close(self) -> io::Result<Ending> {
        // SAFETY: the stream is open and is given up here.
        Ending::from_status(unsafe { libc::pclose(self.into_raw().as_ptr()) })
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        // SAFETY: the stream is open and this is its owner.
        unsafe { libc::pclose(self.0.as_ptr()) };
    }
}

impl File {
    pub fn input() -> Self {
        // SAFETY: the C library sets up its standard streams before any Rust code runs, and Lua never closes them.
        unsafe { Self(NonNull::new_unchecked(stdin)) }
    }

    pub fn output() -> Self {
        // SAFETY: as for `input`.
        unsafe { Self(NonNull::new_unchecked(stdout)) }
    }

    pub fn errors() -> Self {
        // SAFETY: as for `input`.
        unsafe { Self(NonNull::new_unchecked(stderr)) }
    }

    /// # Safety
    /// The stream stays open for as long as the result is used.
    pub unsafe fn borrow_raw(pointer: NonNull<libc::FILE>) -> Self {
        Self(pointer)
    }

    pub fn as_ptr(&self) -> *mut libc::FILE {
        self.0.as_ptr()
    }

    /// Writes as much as the stream takes, and returns how much that was. Less than all is an error.
    #[inline]
    pub fn write(&self, bytes: &[u8]) -> usize {
        // SAFETY: the stream is open, and the slice has the given length.
        unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), self.as_ptr()) }
    }

    pub fn flush(&self) -> io::Result<()> {
        // SAFETY: the stream is open.
        check(unsafe { libc::fflush(self.as_ptr()) })
    }

    /// Fills up to `most` bytes of the spare capacity of `output`, and returns how many.
    pub fn read(&self, output: &mut Vec<u8>, most: usize) -> usize {
        let spare = output.spare_capacity_mut();
        // SAFETY: the stream is open, no more than the spare capacity is asked for, and `fread` initialises as many
        // bytes as it reports.
        unsafe {
            let count = libc::fread(spare.as_mut_ptr().cast(), 1, most.min(spare.len()), self.as_ptr());
            output.set_len(output.len() + count);
            count
        }
    }

    /// Reads through the next newline, or as much of the line as fits. Empty at the end of the file.
    #[inline]
    pub fn read_line<'s>(&self, space: &'s mut [u8; 256]) -> &'s [u8] {
        // A line may hold zero bytes. With none in the rest of the space, the last is the one that `fgets` adds.
        space.fill(1);
        // SAFETY: the stream is open, and the buffer has the given length.
        let failed = unsafe { libc::fgets(space.as_mut_ptr().cast(), space.len() as c_int, self.as_ptr()) }.is_null();
        &space[..if failed { 0 } else { memchr::memrchr(0, space).unwrap_or(0) }]
    }

    /// A line that a person has typed, without its newline. There is none at the end of the file.
    pub fn read_whole_line(&self) -> Option<Vec<u8>> {
        let first = self.read_byte()?;
        let bytes = std::iter::once(first).chain(std::iter::from_fn(|| self.read_byte()));
        Some(bytes.take_while(|&byte| byte != b'\n').collect())
    }

    pub fn read_byte(&self) -> Option<u8> {
        // SAFETY: the stream is open.
        u8::try_from(unsafe { libc::fgetc(self.as_ptr()) }).ok()
    }

    /// Gives back the byte that was just read.
    pub fn unread(&self, byte: u8) {
        // SAFETY: the stream is open.
        unsafe { libc::ungetc(byte.into(), self.as_ptr()) };
    }

    /// Forgets an earlier error or end of file, so that reading tries again.
    pub fn clear_status(&self) {
        // SAFETY: the stream is open.
        unsafe { libc::clearerr(self.as_ptr()) }
    }

    /// The error that reading has just met, if any.
    pub fn status(&self) -> io::Result<()> {
        // SAFETY: the stream is open.
        check(unsafe { libc::ferror(self.as_ptr()) })
    }

    /// Moves to `offset` from one of `SEEK_SET`, `SEEK_CUR` and `SEEK_END`, and returns the new position.
    pub fn seek(&self, origin: c_int, offset: i64) -> io::Result<i64> {
        let offset = libc::off_t::try_from(offset).map_err(|_| io::Error::from_raw_os_error(libc::EOVERFLOW))?;
        // SAFETY: the stream is open.
        unsafe { check(libc::fseeko(self.as_ptr(), offset, origin)).map(|()| libc::ftello(self.as_ptr()) as _) }
    }

    pub fn set_buffering(&self, buffering: Buffering, size: usize) -> io::Result<()> {
        // SAFETY: the stream is open, and with a null buffer the C library provides its own.
        check(unsafe { libc::setvbuf(self.as_ptr(), std::ptr::null_mut(), buffering as c_int, size) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_zero_bytes_and_come_in_parts() {
        let owner = OwnedFile::temporary().unwrap();
        let file = owner.file();
        file.write(&[&b"a\0b\n"[..], &[b'x'; 300], b"\0"].concat());
        assert_eq!(file.seek(libc::SEEK_SET, 0).unwrap(), 0);
        let mut space = [0; _];
        assert_eq!(file.read_line(&mut space), b"a\0b\n");
        assert_eq!([(); 3].map(|()| file.read_line(&mut space).len()), [255, 46, 0]);
        assert!(file.status().is_ok() && owner.close().is_ok());
    }

    #[test]
    fn a_pipe_tells_how_its_command_ended() {
        assert_eq!(Pipe::open(b"exit 3", b"r").unwrap().close().unwrap(), Ending::Exit(3));
    }
}
