/* refuse_copy read|write|both COMMAND...: runs the command with those cross-memory copies refused
 * by a seccomp filter, as in a container. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int refuse(unsigned call)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) ||
           syscall(call, getpid(), NULL, 0, NULL, 0, 0) != -1;
}

int main(int argc, char **argv)
{
    if (argc > 2 && (strcmp(argv[1], "write") == 0 || refuse(SYS_process_vm_readv) == 0) &&
        (strcmp(argv[1], "read") == 0 || refuse(SYS_process_vm_writev) == 0))
        execvp(argv[2], argv + 2);
    perror("refuse_copy");
    return 2;
}
