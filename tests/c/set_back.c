/* Preloaded into a process, it sets that process's wall clock back by an hour once the file set_back exists. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    const int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME && access("set_back", F_OK) == 0) {
        now->tv_sec -= 3600;
    }
    return result;
}
