#include "watch/rank_copy.h"

#include "base/memory.h"

#define BEFORE_SITES_BYTES offsetof(struct rank_copy, profile.sites)

struct packed_copy rank_copy_pack(const struct rank_status *status,
                                  const struct rank_sample *sample, const struct profile *profile,
                                  int process_count)
{
    struct rank_copy *copy = memory_allocate(sizeof *copy);
    size_t bytes = offsetof(struct rank_copy, profile);
    memset(copy, 0, bytes);
    rank_status_read(status, process_count, &copy->status);
    copy->status.sent_ns = clock_now_ns();
    if (profile) {
        memcpy(&copy->sample, sample, offsetof(struct rank_sample, stack_count));
        profile_read(profile, process_count, &copy->profile);
        bytes = BEFORE_SITES_BYTES + copy->profile.site_count * sizeof(struct site);
    } else {
        rank_sample_read(sample, &copy->sample);
    }
    struct packed_copy packed = {memory_allocate(SPARSE_LIMIT_BYTES(bytes)), 0};
    packed.bytes = sparse_pack(copy, bytes, packed.data);
    free(copy);
    return packed;
}

bool rank_copy_unpack(struct packed_copy packed, struct rank_copy *copy)
{
    memset(copy, 0, BEFORE_SITES_BYTES);
    if (sparse_unpack(packed.data, packed.bytes, copy, sizeof *copy))
        return true;
    memset(copy, 0, BEFORE_SITES_BYTES);
    return false;
}
