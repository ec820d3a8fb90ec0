"""Confinement on Linux: Landlock decides which files, and seccomp which system calls.

Neither needs privileges or user namespaces, which many containers and CI machines withhold.
"""

import ctypes
import errno
import fcntl
import os
import signal
import socket
import sys
import termios
from contextlib import suppress
from pathlib import Path

import landlockpy
from landlockpy import AccessFS, Ruleset
from seccompy import Action, ArgCmp, CmpOp, Filter

from gigachad.sandbox.readable import readable_paths

# Absent on purpose: sockets, new processes, signals to others, links, and changes to a file's
# owner, mode or times, which Landlock does not cover.
_ALLOWED = """
    read write readv writev pread64 pwrite64 open openat close lseek dup dup2 dup3 pipe pipe2
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64
    getcwd chdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 ftruncate fsync
    fdatasync fcntl ioctl mmap munmap mremap mprotect madvise brk futex clone exit exit_group
    set_robust_list rseq sched_yield sched_getaffinity rt_sigaction rt_sigprocmask rt_sigreturn
    sigaltstack restart_syscall alarm setitimer pause nanosleep clock_nanosleep clock_gettime
    clock_getres gettimeofday time times getrusage prlimit64 getrandom uname getpid gettid getuid
    geteuid getgid getegid poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait
    epoll_pwait socketpair getsockname sendto recvfrom
"""
_CLONE_THREAD = 0x10000
_F_DUPFD_CLOEXEC = 1030
_PR_SET_PDEATHSIG = 1


class Confinement:
    """Built once in the server, and applied in each child."""

    def __init__(self) -> None:
        if not landlockpy.supported():
            raise OSError(
                "this kernel offers no Landlock; it needs Linux 5.13 or later with `landlock` "
                "among its security modules, and a container must allow the landlock_* calls"
            )
        self.readable = {path: Path(path).is_dir() for path in readable_paths(sys.path)}
        self.filters = [_argument_filter(), _call_filter()]
        self.prctl = ctypes.CDLL(None).prctl
        for one in self.filters:
            one.program  # noqa: B018 - compiled here, not after every fork

    def apply(self, scratch: str) -> None:
        self.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        read = AccessFS.READ_FILE
        write = read | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
        manage = AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR
        with Ruleset() as rules:
            for path, is_folder in self.readable.items():
                rules.allow_path(path, read | AccessFS.READ_DIR if is_folder else read)
            rules.allow_path(os.devnull, write)
            rules.allow_path(scratch, write | manage | AccessFS.READ_DIR | AccessFS.REFER)
            rules.restrict()
        for one in self.filters:
            one.load()


def _call_filter() -> Filter:
    calls = Filter(default=Action.ERRNO | errno.EPERM)
    for name in _ALLOWED.split():
        with suppress(ValueError):  # ARM lacks the older calls.
            calls.allow(name)
    # Its flags cannot be inspected. On this error, libc starts threads with `clone`.
    calls.errno("clone3", errno.ENOSYS)
    return calls


def _argument_filter() -> Filter:
    def bits(index: int, mask: int, value: int) -> list[ArgCmp]:
        return [ArgCmp(index, CmpOp.MASKED_EQ, value, mask=mask)]

    permitted = {
        "clone": [bits(0, _CLONE_THREAD, _CLONE_THREAD)],
        # Limits can be read, and not even root can raise them.
        "prlimit64": [[ArgCmp(0, CmpOp.EQ, 0), ArgCmp(2, CmpOp.EQ, 0)]],
        # A stream pair, which asyncio needs, cannot be pointed at another socket.
        "socketpair": [bits(0, 0xFFFF, socket.AF_UNIX) + bits(1, 0xF, socket.SOCK_STREAM)],
        # Duplicating, flags, and asking after locks. Other commands can signal a process.
        "fcntl": [[ArgCmp(1, CmpOp.LE, fcntl.F_GETLK)], [ArgCmp(1, CmpOp.EQ, _F_DUPFD_CLOEXEC)]],
        "ioctl": [
            [ArgCmp(1, CmpOp.EQ, request)]
            for request in (termios.TCGETS, termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO)
        ],
    }
    arguments = Filter(default=Action.ALLOW)
    # SQLite insists on locks. They succeed and lock nothing: a real one could be put on a library.
    arguments.errno("fcntl", 0, args=[ArgCmp(1, CmpOp.EQ, fcntl.F_SETLK)])
    for name, cases in permitted.items():
        for case in cases:
            arguments.allow(name, args=case)
        arguments.errno(name, errno.EPERM)
    # Before Linux 6.2, Landlock lets a file be truncated by an open that does not ask to write.
    for name, flags in (("openat", 2), ("open", 1)):
        for mode in (os.O_RDONLY, os.O_ACCMODE):
            with suppress(ValueError):
                truncating = bits(flags, os.O_ACCMODE | os.O_TRUNC, mode | os.O_TRUNC)
                arguments.errno(name, errno.EPERM, args=truncating)
    return arguments
