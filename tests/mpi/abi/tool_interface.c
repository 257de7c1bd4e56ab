/* MPI_T: settings as control variables, and figures as performance variables.
 * ranks: 2 */
#include "test.h"

enum { BUDGET_BYTES = 3 << 20 };

static MPI_T_pvar_session session;

static MPI_T_cvar_handle control(const char *name)
{
    int index, count;
    MPI_T_cvar_handle handle;
    CHECK_EQUAL(MPI_T_cvar_get_index(name, &index), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count), MPI_SUCCESS);
    return handle;
}

static MPI_T_pvar_handle watch(const char *name, int class)
{
    int index, count;
    MPI_T_pvar_handle handle;
    CHECK_EQUAL(MPI_T_pvar_get_index(name, class, &index), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count), MPI_SUCCESS);
    return handle;
}

static unsigned long long value_of(MPI_T_pvar_handle handle)
{
    unsigned long long value;
    CHECK_EQUAL(MPI_T_pvar_read(session, handle, &value), MPI_SUCCESS);
    return value;
}

static void every_setting_accepts_its_own_value(void)
{
    int count, length;
    MPI_T_cvar_get_num(&count);
    CHECK(count > 0);
    for (int index = 0; index < count; index++) {
        MPI_T_cvar_handle handle;
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &length);
        void *value = test_allocate((size_t)length, sizeof(double));
        CHECK_EQUAL(MPI_T_cvar_read(handle, value), MPI_SUCCESS);
        CHECK_EQUAL(MPI_T_cvar_write(handle, value), MPI_SUCCESS);
        free(value);
        MPI_T_cvar_handle_free(&handle);
        CHECK_EQUAL(MPI_T_cvar_read(handle, &length), MPI_T_ERR_INVALID_HANDLE);
    }
}

static void writes_are_checked_like_the_environment(void)
{
    MPI_T_cvar_handle budget = control("WEIR_BUDGET");
    CHECK_EQUAL(MPI_T_cvar_write(budget, &(unsigned long long){BUDGET_BYTES}), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_cvar_write(budget, &(unsigned long long){1}), MPI_T_ERR_INVALID);
    CHECK_EQUAL(MPI_T_cvar_write(control("WEIR_STRICT"), &(int){2}), MPI_T_ERR_INVALID);
}

static void a_write_before_init_takes_effect(void)
{
    CHECK_EQUAL(value_of(watch("budget_bytes", MPI_T_PVAR_CLASS_SIZE)), BUDGET_BYTES);
    CHECK_EQUAL(MPI_T_cvar_write(control("WEIR_STRICT"), &(int){1}), MPI_T_ERR_CVAR_SET_NEVER);
}

static void choices_are_enumerations(void)
{
    int index, count, value;
    char name[5];
    MPI_T_enum choices;
    MPI_T_cvar_get_index("WEIR_ON_DEADLOCK", &index);
    MPI_T_cvar_get_info(index, name, &(int){sizeof name}, NULL, NULL, &choices, NULL, NULL, NULL,
                        NULL);
    CHECK_STRING(name, "WEIR");
    MPI_T_enum_get_info(choices, &count, NULL, NULL);
    CHECK_EQUAL(count, 3);
    MPI_T_enum_get_item(choices, 1, &value, name, &(int){sizeof name});
    CHECK_STRING(name, "wait");
    CHECK_EQUAL(MPI_T_enum_get_item(choices, 3, &value, NULL, NULL), MPI_T_ERR_INVALID_INDEX);
}

static void figures_follow_the_traffic(void)
{
    enum { MESSAGES = 10 };
    MPI_T_pvar_handle sent = watch("sent_messages", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle posted = watch("posted_receives", MPI_T_PVAR_CLASS_LEVEL);
    MPI_Request requests[MESSAGES];
    for (int tag = 0; tag < MESSAGES; tag++)
        MPI_Irecv(NULL, 0, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[tag]);
    CHECK_EQUAL(value_of(posted), MESSAGES);
    for (int tag = 0; tag < MESSAGES; tag++)
        MPI_Send(NULL, 0, MPI_INT, 0, tag, MPI_COMM_SELF);
    for (int tag = 0; tag < MESSAGES; tag++)
        MPI_Wait(&requests[tag], MPI_STATUS_IGNORE);
    CHECK_EQUAL(value_of(posted), 0);
    CHECK_EQUAL(value_of(sent), MESSAGES);

    CHECK_EQUAL(MPI_T_pvar_reset(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
    CHECK_EQUAL(value_of(sent), 0);
    CHECK_EQUAL(MPI_T_pvar_reset(session, posted), MPI_T_ERR_PVAR_NO_WRITE);
    CHECK_EQUAL(MPI_T_pvar_stop(session, sent), MPI_T_ERR_PVAR_NO_STARTSTOP);
}

/* Both ranks send twice the budget before either receives. */
static void figures_show_a_flood(void)
{
    enum { MESSAGE_BYTES = 4096, MESSAGES = 2 * BUDGET_BYTES / MESSAGE_BYTES };
    static char data[MESSAGE_BYTES];
    int peer = 1 - test_rank;
    MPI_T_pvar_handle stalls = watch("credit_stalls", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle queued = watch("unexpected_messages", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_pvar_handle spilled = watch("spill_bytes", MPI_T_PVAR_CLASS_LEVEL);
    for (int tag = 1; tag <= MESSAGES; tag++)
        MPI_Send(data, MESSAGE_BYTES, MPI_CHAR, peer, tag, MPI_COMM_WORLD);
    MPI_Sendrecv(NULL, 0, MPI_CHAR, peer, 0, NULL, 0, MPI_CHAR, peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    CHECK(value_of(stalls) > 0);
    CHECK(value_of(watch("unexpected_peak_bytes", MPI_T_PVAR_CLASS_HIGHWATERMARK)) <= BUDGET_BYTES);
    CHECK(value_of(queued) >= MESSAGES); /* the peer may be in the next barrier */
    CHECK(value_of(spilled) >= BUDGET_BYTES);

    for (int tag = 1; tag <= MESSAGES; tag++)
        MPI_Recv(data, MESSAGE_BYTES, MPI_CHAR, peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(value_of(spilled) < BUDGET_BYTES / 16); /* an empty log may keep a block */
    CHECK(value_of(watch("spill_peak_bytes", MPI_T_PVAR_CLASS_HIGHWATERMARK)) >= BUDGET_BYTES);
}

static void a_handle_belongs_to_its_session(void)
{
    unsigned long long value;
    MPI_T_pvar_session other;
    MPI_T_pvar_session_create(&other);
    MPI_T_pvar_handle handle = watch("spill_bytes", MPI_T_PVAR_CLASS_LEVEL);
    CHECK_EQUAL(MPI_T_pvar_read(other, handle, &value), MPI_T_ERR_INVALID_HANDLE);
    MPI_T_pvar_session_free(&other);
    CHECK_EQUAL(MPI_T_pvar_read(other, handle, &value), MPI_T_ERR_INVALID_SESSION);
}

int main(int argc, char **argv)
{
    int number;
    CHECK_EQUAL(MPI_T_cvar_get_num(&number), MPI_T_ERR_NOT_INITIALIZED);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &number);
    MPI_T_pvar_session_create(&session);
    every_setting_accepts_its_own_value();
    writes_are_checked_like_the_environment();

    test_start(&argc, &argv);
    RUN(a_write_before_init_takes_effect);
    RUN(choices_are_enumerations);
    RUN(figures_follow_the_traffic);
    RUN(figures_show_a_flood);
    RUN(a_handle_belongs_to_its_session);
    test_finish();

    CHECK_EQUAL(MPI_T_finalize(), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
    return 0;
}
