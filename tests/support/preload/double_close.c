/* A library to preload, which says on stderr when a descriptor that is not open is closed. */
#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int close(int fd)
{
    int result = (int)syscall(SYS_close, fd);
    if (result != 0 && errno == EBADF && fd >= 0) {
        dprintf(STDERR_FILENO, "closed twice: %d\n", fd);
        errno = EBADF;
    }
    return result;
}
