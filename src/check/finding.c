#include "check/finding.h"

#include "base/map.h"
#include "base/memory.h"
#include "job/job.h"
#include "msg/msg.h"
#include "os/settings.h"
#include "os/stack_names.h"

#include <pthread.h>
#include <stdio.h>

enum { LINE_BYTES = 600 };

struct finding {
    const struct check_rule *rule;
    struct text parties;
};

/* Held from the beginning of a finding to its end. */
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static struct map seen;
static unsigned error_count;

unsigned findings_error_count(void)
{
    return error_count;
}

/* Once for each place. */

static bool mark_seen(const struct check_rule *rule, const struct check_site *one,
                      const struct check_site *other)
{
    uint64_t key = (uintptr_t)rule + hash_mix((uintptr_t)one) + hash_mix((uintptr_t)other);
    bool was_seen = map_get(&seen, key);
    map_set(&seen, key, &seen);
    return was_seen;
}

static uint64_t hash_text(const char *text)
{
    uint64_t hash = 0;
    for (; *text; text++)
        hash = hash_mix(hash) + (unsigned char)*text;
    return hash_mix(hash);
}

/* WEIR_CHECK_IGNORE lists the names of rules, and parts of the names of frames. */
static bool is_ignored(const char *text, bool is_rule)
{
    for (const char *word = settings.check_ignore; word && *word;) {
        word += strspn(word, ", ");
        size_t length = strcspn(word, ", ");
        if (length > 0 && (is_rule ? strlen(text) == length && strncmp(text, word, length) == 0
                                   : memmem(text, strlen(text), word, length) != NULL))
            return true;
        word += length;
    }
    return false;
}

/* Adds to `key` what other ranks would add for the same place. False if it is ignored. */
static bool add_place(const struct check_site *site, uint64_t *key)
{
    if (!site)
        return true;
    struct named_stack named;
    stack_name(site->stack, &named);
    for (int i = 0; i <= named.user && i < named.frame_count; i++)
        if (is_ignored(named.frames[i], false))
            return false;
    *key += hash_mix(hash_text(named_stack_where(&named)) + hash_text(site->stack->callee));
    return true;
}

static bool is_new(const struct check_rule *rule, const struct check_site *one,
                   const struct check_site *other)
{
    if (mark_seen(rule, one, other) || is_ignored(rule->name, true))
        return false;
    mark_seen(rule, one ? one->rough : NULL, other ? other->rough : NULL);
    uint64_t key = hash_text(rule->name) + hash_text(rule->remedy);
    if (!add_place(one, &key) || !add_place(other, &key) || map_get(&seen, key))
        return false;
    map_set(&seen, key, &seen);
    return process_claim_finding(key);
}

struct finding *finding_begin(const struct check_rule *rule, const struct check_site *one,
                              const struct check_site *other)
{
    pthread_mutex_lock(&mutex);
    if (is_new(rule, one, other))
        return memory_duplicate(&(struct finding){.rule = rule}, sizeof(struct finding));
    pthread_mutex_unlock(&mutex);
    return NULL;
}

/* Wording. */

/* Names of communicators, datatypes and variables come from the user. */
static PRINTF_LIKE(2, 0) void add_printable(struct text *text, const char *format,
                                            va_list arguments)
{
    char line[LINE_BYTES];
    vsnprintf(line, sizeof line, format, arguments);
    text_make_printable(line);
    text_add(text, "%s", line);
}

static void add_site(struct finding *finding, int process, const struct check_site *site,
                     const char *deed)
{
    struct named_stack named;
    stack_name(site->stack, &named);
    text_add(&finding->parties, "\n  rank %d, in %s%s%s", process,
             named.call[0] ? named.call : site->stack->callee, deed ? ", " : "", deed ? deed : "");
    text_add_frames(&finding->parties, &named, 4);
}

void finding_add_party(struct finding *finding, int process, const struct check_site *site,
                       const char *deed, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, deed);
    add_printable(&text, deed, arguments);
    va_end(arguments);
    if (site)
        add_site(finding, process, site, text.chars);
    else
        text_add(&finding->parties, "\n  rank %d %s", process, text.chars);
    free(text.chars);
}

void finding_print(const struct check_rule *rule, const char *text)
{
    if (is_ignored(rule->name, true))
        return;
    struct text whole = {0};
    text_add(&whole, "%s [%s]: %s\n  %s", rule->level == FINDING_NOTE ? "note" : "error",
             rule->name, text, rule->remedy);
    pthread_mutex_lock(&mutex);
    notice("%s", whole.chars);
    if (rule->level != FINDING_NOTE)
        error_count++;
    pthread_mutex_unlock(&mutex);
    if (rule->level == FINDING_FATAL)
        msg_abort(CHECK_EXIT_STATUS, whole.chars);
    free(whole.chars);
}

static PRINTF_LIKE(2, 0) void end(struct finding *finding, const char *headline, va_list arguments)
{
    struct text text = {0};
    add_printable(&text, headline, arguments);
    text_add(&text, "%s", finding->parties.chars ? finding->parties.chars : "");
    finding_print(finding->rule, text.chars);
    free(text.chars);
    free(finding->parties.chars);
    free(finding);
    pthread_mutex_unlock(&mutex);
}

void finding_end(struct finding *finding, const char *headline, ...)
{
    va_list arguments;
    va_start(arguments, headline);
    end(finding, headline, arguments);
    va_end(arguments);
}

void finding_tell(const struct check_rule *rule, const struct check_site *site,
                  const char *headline, ...)
{
    struct finding *finding = finding_begin(rule, site, NULL);
    if (!finding)
        return;
    add_site(finding, job.rank, site, NULL);
    va_list arguments;
    va_start(arguments, headline);
    end(finding, headline, arguments);
    va_end(arguments);
}
