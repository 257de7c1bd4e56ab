#include "api/process/unsupported.h"

#include "api/args/comm.h"

int call_refuse(struct call *call)
{
    call_fail(call, ERR_UNSUPPORTED_OPERATION, "Weir does not implement %s", call->name);
    return call_finish(call);
}

int call_refuse_on(struct call *call, MPI_Comm comm)
{
    arg_comm(call, comm);
    return call_refuse(call);
}
