/* Gets a rank's socket back from Weir's mpiexec, where a wrapper has closed it. */
#ifndef JOB_PMI_SOCKET_H
#define JOB_PMI_SOCKET_H

#include "base/error.h"

/* Puts PMI_FD right. If this process is only a child of the rank, with a copy of its variables from
 * before MPI_Init, it is told so as any other child is: by WEIR_JOB, and no PMI_FD. */
enum error pmi_socket_recover(void);

#endif
