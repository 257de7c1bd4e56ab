/* Beginning and ending the world model, and questions about the library and the process. */
#include "api/args/value.h"
#include "check/collective.h"
#include "check/threads.h"
#include "comm/attribute.h"
#include "job/job.h"
#include "msg/msg.h"
#include "os/clock.h"
#include "os/settings.h"
#include "runtime/session.h"
#include "watch/failure.h"
#include "watch/recorder.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/utsname.h>

static int thread_level = MPI_THREAD_SINGLE;
static pthread_t main_thread;

static int initialize(struct call *call, int level, int *provided)
{
    if (world_stage() != WORLD_NOT_BEGUN)
        call_fail(call, ERR_OTHER, "MPI has been initialized already; a process may do that once");
    if (level != MPI_THREAD_SINGLE && level != MPI_THREAD_FUNNELED &&
        level != MPI_THREAD_SERIALIZED && level != MPI_THREAD_MULTIPLE)
        call_fail(call, ERR_ARG, "required is %d, which is no MPI_THREAD_ level", level);
    if (call_ok(call)) {
        thread_level = level;
        main_thread = pthread_self();
        call->error = world_begin(level == MPI_THREAD_MULTIPLE);
        call_gate_update();
    }
    if (call_ok(call) && (call->gated & CALL_LOCKED))
        process_note_locked_call();
    if (call_ok(call) && settings.check)
        check_threads_begin(level == MPI_THREAD_SINGLE       ? LEVEL_SINGLE
                            : level == MPI_THREAD_FUNNELED   ? LEVEL_FUNNELED
                            : level == MPI_THREAD_SERIALIZED ? LEVEL_SERIALIZED
                                                             : LEVEL_MULTIPLE);
    if (call_ok(call) && provided)
        *provided = level;
    return call_finish(call);
}

int MPI_Init(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    return initialize(CALL_ANYTIME(), MPI_THREAD_SINGLE, NULL);
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    (void)argc, (void)argv;
    return initialize(CALL_ANYTIME(), required, provided);
}

int MPI_Finalize(void)
{
    struct call *call = CALL();
    if (world_stage() != WORLD_RUNNING)
        call_fail(call, ERR_OTHER,
                  "no MPI_Init is in force; sessions end with MPI_Session_finalize");

    /* Libraries hang their clean-up on these attributes, and it may use all of MPI. */
    static const uint32_t order[] = {COMM_SELF_INDEX, COMM_WORLD_INDEX};
    for (size_t i = 0; i < COUNT_OF(order) && call_ok(call); i++)
        call->error = attributes_delete_all(&comm_at(order[i])->attributes, order[i]);
    if (call_ok(call) && call_is_checked(call))
        check_threads_end(sessions_are_open());
    if (call_ok(call)) {
        check_collective_call(comm_at(COMM_WORLD_INDEX),
                              &(struct collective_call){.name = __func__, .is_local = true});
        world_end();
        call_gate_update();
    }
    return call_finish(call);
}

/* Unless the job is recorded it takes no lock, so that it works from a signal handler, or while
 * another thread is stuck. */
int MPI_Abort(MPI_Comm comm, int errorcode)
{
    (void)comm;
    (void)fflush(stdout);
    char reason[80];
    if (job.size > 0)
        (void)snprintf(reason, sizeof reason, "rank %d called MPI_Abort with error code %d",
                       job.rank, errorcode);
    else
        (void)snprintf(reason, sizeof reason, "MPI_Abort was called with error code %d", errorcode);
    (void)fflush(stderr);
    failure_tell(reason, (struct origin){__func__, __builtin_return_address(0)});
    if (recorder_profile)
        call_origin = (struct origin){__func__, __builtin_return_address(0)};

    /* An exit status has one byte, and a failure must not come out as success. */
    int status = errorcode & UCHAR_MAX;
    msg_abort(status == 0 && errorcode != 0 ? 1 : status, reason);
}

/* Any thread may ask these at any time and any thread level, so they become a call only to fail. */
static int answer(const char *name, int *place, int value)
{
    if (place) {
        *place = value;
        return MPI_SUCCESS;
    }
    struct call *call = call_begin(&(struct call){.name = name}, NULL, false);
    arg_pointer(call, place, "the place for the answer");
    return call_finish(call);
}

int MPI_Initialized(int *flag)
{
    return answer(__func__, flag, world_stage() != WORLD_NOT_BEGUN);
}

int MPI_Finalized(int *flag)
{
    return answer(__func__, flag, world_stage() == WORLD_ENDED);
}

int MPI_Query_thread(int *provided)
{
    return answer(__func__, provided, thread_level);
}

int MPI_Is_thread_main(int *flag)
{
    return answer(__func__, flag,
                  world_stage() != WORLD_NOT_BEGUN && pthread_equal(pthread_self(), main_thread));
}

int MPI_Get_version(int *version, int *subversion)
{
    int code = answer(__func__, version, MPI_VERSION);
    return code != MPI_SUCCESS ? code : answer(__func__, subversion, MPI_SUBVERSION);
}

static int answer_in_words(const char *name, const char *text, char *place, size_t capacity,
                           int *length)
{
    if (!place)
        return answer(name, NULL, 0);
    return answer(name, length, text_hand_out(text, place, capacity));
}

int MPI_Get_library_version(char *version, int *resultlen)
{
    return answer_in_words(__func__, LIBRARY_VERSION, version, MPI_MAX_LIBRARY_VERSION_STRING,
                           resultlen);
}

int MPI_Get_processor_name(char *name, int *resultlen)
{
    struct utsname system;
    return answer_in_words(__func__, uname(&system) == 0 ? system.nodename : "localhost", name,
                           MPI_MAX_PROCESSOR_NAME, resultlen);
}

double MPI_Wtime(void)
{
    return (double)clock_now_ns() / SECOND_NS;
}

double MPI_Wtick(void)
{
    return 1.0 / SECOND_NS;
}

/* It is there for profiling libraries to replace. */
int MPI_Pcontrol(int level, ...)
{
    (void)level;
    return MPI_SUCCESS;
}
