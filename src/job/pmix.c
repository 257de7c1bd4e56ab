/* PMIx, as served by `srun --mpi=pmix`, prterun and Open MPI's mpiexec. The library is loaded only
 * here, because it brings a dozen others with it. */
#include "base/memory.h"
#include "job/launcher.h"
#include "os/ancestors.h"
#include "os/signals.h"
#include "os/threads.h"

#include <dlfcn.h>
#include <pmix.h>
#include <stdio.h>

static struct {
    __typeof__(PMIx_Init) *init;
    __typeof__(PMIx_Finalize) *finalize;
    __typeof__(PMIx_Abort) *abort;
    __typeof__(PMIx_Put) *put;
    __typeof__(PMIx_Commit) *commit;
    __typeof__(PMIx_Fence) *fence;
    __typeof__(PMIx_Get) *get;
    __typeof__(PMIx_Spawn) *spawn;
    __typeof__(PMIx_Error_string) *error_string;
} pmix;

#define MAPPING_KEY "weir.job_mapping"

static pmix_proc_t self;
static int named_count; /* of the ranks that a fence names; 0 stands for all */

static void *function_find(void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (!function)
        fatal("the PMIx library lacks %s", name);
    return function;
}

static enum error library_load(void)
{
    /* Global, since the plug-ins of older versions count on finding its symbols. */
    void *library = dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        return error_set(ERR_OTHER,
                         "the launcher speaks PMIx, but %s. Install PMIx (Debian: libpmix2) or add "
                         "its folder to LD_LIBRARY_PATH; under Slurm, --mpi=pmi2 needs neither",
                         dlerror());
    pmix.init = function_find(library, "PMIx_Init");
    pmix.finalize = function_find(library, "PMIx_Finalize");
    pmix.abort = function_find(library, "PMIx_Abort");
    pmix.put = function_find(library, "PMIx_Put");
    pmix.commit = function_find(library, "PMIx_Commit");
    pmix.fence = function_find(library, "PMIx_Fence");
    pmix.get = function_find(library, "PMIx_Get");
    pmix.spawn = function_find(library, "PMIx_Spawn");
    pmix.error_string = function_find(library, "PMIx_Error_string");
    return OK;
}

static void check(pmix_status_t status, const char *doing)
{
    if (status != PMIX_SUCCESS)
        fatal("the launcher failed %s: PMIx says %s", doing, pmix.error_string(status));
}

static pmix_status_t value_get(pmix_rank_t rank, const char *key, pmix_value_t **value)
{
    pmix_proc_t owner = self;
    owner.rank = rank;
    return pmix.get(&owner, key, NULL, 0, value);
}

/* 0 if the launcher does not say. */
static int number_get(pmix_rank_t rank, const char *key)
{
    pmix_value_t *value;
    if (value_get(rank, key, &value) != PMIX_SUCCESS)
        return 0;
    int number = (int)value->data.uint32;
    free(value);
    return number;
}

/* NULL if the launcher does not say. Optional, or a server that lacks the key might wait for some
 * rank to put it. The caller frees the result. */
static char *string_get(pmix_rank_t rank, const char *key)
{
    pmix_info_t optional = {.key = PMIX_OPTIONAL, .value = {PMIX_BOOL, .data.flag = true}};
    pmix_proc_t owner = self;
    owner.rank = rank;
    pmix_value_t *value;
    if (pmix.get(&owner, key, &optional, 1, &value) != PMIX_SUCCESS)
        return NULL;
    char *string = value->type == PMIX_STRING ? value->data.string : NULL;
    free(value);
    return string;
}

/* Only Slurm gives the whole map. Clients are not shown PMIX_PROC_MAP, and asking for each node's
 * ranks would take a lookup a node. But every server must list the ranks of its own node, and
 * rank 0's show how all were dealt out. It speaks for all, since they must agree. */
static void put_mapping(void)
{
    char *mapping = string_get(PMIX_RANK_WILDCARD, PMIX_ANL_MAP);
    if (!mapping)
        mapping = string_get(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS);
    pmix_value_t object = {PMIX_STRING, .data.string = mapping && *mapping ? mapping : "unknown"};
    check(pmix.put(PMIX_GLOBAL, MAPPING_KEY, &object), "to take a value");
    free(mapping);
}

static enum error pmix_join(struct launch_info *info)
{
    enum error error = library_load();
    if (error)
        return error;
    struct thread_set threads_before = threads_list();
    sigset_t mask = signals_block();
    pmix_status_t status = pmix.init(&self, NULL, 0);
    signals_restore(&mask);
    threads_adopt_new(threads_before);
    if (status != PMIX_SUCCESS)
        return error_set(ERR_OTHER, "cannot reach the launcher's PMIx server: %s",
                         pmix.error_string(status));
    info->pid = ancestors_find_setter("PMIX_NAMESPACE");
    unsetenv("PMIX_NAMESPACE"); /* programs that this rank starts are not this rank */
    info->rank = (int)self.rank;
    info->size = number_get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
    info->appnum = number_get(self.rank, PMIX_APPNUM);
    snprintf(info->name, sizeof info->name, "%.*s", (int)sizeof info->name - 1, self.nspace);
    if (info->rank < 0 || info->rank >= info->size)
        return error_set(ERR_OTHER, "PMIx gives rank %d in a job of %d", info->rank, info->size);
    if (info->rank == 0)
        put_mapping();
    return OK;
}

struct key {
    pmix_key_t chars;
};

static struct key key_for(const char *name)
{
    struct key key;
    snprintf(key.chars, sizeof key.chars, "weir.%s", name);
    return key;
}

static void pmix_put(const char *key, const void *value, size_t bytes)
{
    pmix_value_t object = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)value, bytes}};
    if (bytes > 0)
        check(pmix.put(PMIX_GLOBAL, key_for(key).chars, &object), "to take a value");
}

/* Once ranks have finalized and come back, a loaded server of PMIx 4.2 at times completes a fence
 * of "all ranks" with one missing. It waits for all that are named. Slurm refuses such a list. */
static void fence(const pmix_info_t *option)
{
    pmix_proc_t *ranks = named_count ? memory_zeroed((size_t)named_count, sizeof *ranks) : NULL;
    for (int rank = 0; rank < named_count; rank++) {
        ranks[rank] = self;
        ranks[rank].rank = (pmix_rank_t)rank;
    }
    check(pmix.fence(ranks, (size_t)named_count, option, option != NULL), "to gather the ranks");
    free(ranks);
}

/* Values are collected, since a get does not look past what an earlier fence left in its cache. */
static void pmix_fence(void)
{
    pmix_info_t collect = {.key = PMIX_COLLECT_DATA, .value = {PMIX_BOOL, .data.flag = true}};
    check(pmix.commit(), "to take this rank's values");
    fence(&collect);
}

static void pmix_get(int process, const char *key, void *value, size_t bytes)
{
    if (bytes == 0)
        return;
    pmix_value_t *object;
    check(value_get((pmix_rank_t)process, key_for(key).chars, &object), "to find a rank's value");
    if (object->type != PMIX_BYTE_OBJECT || object->data.bo.size != bytes)
        fatal("rank %d's \"%s\" is not of the expected form; do all ranks run the same Weir?",
              process, key);
    memcpy(value, object->data.bo.bytes, bytes);
    free(object->data.bo.bytes);
    free(object);
}

static const char *pmix_process_mapping(void)
{
    static char *mapping;
    pmix_value_t *value;
    check(value_get(0, MAPPING_KEY, &value), "to find a rank's value");
    free(mapping);
    mapping = value->type == PMIX_STRING ? value->data.string : NULL;
    free(value);
    return mapping ? mapping : "";
}

/* Without the fence, a host whose ranks have all left no longer serves the others. */
static void pmix_leave(bool may_rejoin)
{
    (void)may_rejoin;
    fence(NULL);
    pmix.finalize(NULL, 0);
    threads_disown_ended();
}

static enum error pmix_rejoin(struct launch_info *info)
{
    setenv("PMIX_NAMESPACE", self.nspace, 1);
    enum error error = pmix_join(info);
    bool is_slurm = strncmp(self.nspace, "slurm.", strlen("slurm.")) == 0;
    named_count = is_slurm ? 0 : info->size;
    return error;
}

static int pmix_slot_count(void)
{
    return number_get(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE);
}

/* To PRRTE, a host that is named without a count has one slot. The caller frees the result. */
static char *hosts_with_slots(const struct launch_group *group)
{
    int count = 1;
    for (const char *at = group->hosts; *at; at++)
        count += *at == ',';
    struct text list = {0};
    for (const char *at = group->hosts; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        text_add(&list, "%s%.*s", list.length > 0 ? "," : "", (int)strcspn(at, ","), at);
        if (at[strcspn(at, ":,")] != ':')
            text_add(&list, ":%d", (group->rank_count - 1) / count + 1);
    }
    return list.chars;
}

static enum error pmix_spawn(const struct launch_request *request)
{
    struct text variable = {0};
    text_add(&variable, PARENT_VARIABLE "=%s", request->port_name);
    char *variables[] = {variable.chars, NULL};
    size_t count = (size_t)request->group_count;
    pmix_app_t *apps = memory_zeroed(count, sizeof *apps);
    pmix_info_t *hosts = memory_zeroed(count, sizeof *hosts);
    for (size_t at = 0; at < count; at++) {
        char *names = request->groups[at].hosts ? hosts_with_slots(&request->groups[at]) : NULL;
        hosts[at] = (pmix_info_t){.key = PMIX_HOST, .value = {PMIX_STRING, .data.string = names}};
        apps[at] = (pmix_app_t){.cmd = request->words[0],
                                .argv = (char **)request->words,
                                .env = variables,
                                .maxprocs = request->groups[at].rank_count,
                                .info = names ? &hosts[at] : NULL,
                                .ninfo = names != NULL};
    }
    pmix_nspace_t name;
    /* Free slots fill first. Open MPI 4's launcher hangs once it has refused a spawn. */
    pmix_info_t mapping = {.key = PMIX_MAPBY,
                           .value = {PMIX_STRING, .data.string = "slot:oversubscribe"}};
    pmix_status_t status = pmix.spawn(&mapping, 1, apps, count, name);
    for (size_t at = 0; at < count; at++)
        free(hosts[at].value.data.string);
    free(hosts);
    free(apps);
    free(variable.chars);
    return status == PMIX_SUCCESS
               ? OK
               : error_set(ERR_SPAWN, "the launcher cannot spawn that: PMIx says %s",
                           pmix.error_string(status));
}

static void pmix_abort(int status)
{
    pmix.abort(status, "weir: the job was ended by one of its ranks", NULL, 0);
}

const struct launcher launcher_pmix = {
    .join = pmix_join,
    .put = pmix_put,
    .fence = pmix_fence,
    .get = pmix_get,
    .process_mapping = pmix_process_mapping,
    .leave = pmix_leave,
    .rejoin = pmix_rejoin,
    .slot_count = pmix_slot_count,
    .spawn = pmix_spawn,
    .needs_joint_leave = true,
    .abort = pmix_abort,
};
