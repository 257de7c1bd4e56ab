/* The two 16-bit floating-point formats, which C11 lacks. Their arithmetic is done in float, which
 * has enough digits for the second rounding to do no harm. Narrowing rounds to nearest even. */
#ifndef TYPE_HALF_H
#define TYPE_HALF_H

#include "base/common.h"

union float_bits {
    float value;
    uint32_t bits;
};

static inline uint32_t shift_to_nearest(uint32_t bits, unsigned places)
{
    return (bits + (UINT32_C(1) << (places - 1)) - 1 + (bits >> places & 1)) >> places;
}

/* IEEE binary16: a sign, 5 bits of exponent and 10 of fraction. */

static inline float half_widen(uint16_t half)
{
    union float_bits wide = {.bits = (uint32_t)(half & 0x7fff) << 13};
    if ((half & 0x7c00) == 0x7c00)
        wide.bits |= 0x7f800000;
    else if (half & 0x7c00)
        wide.bits += (127 - 15) << 23;
    else
        wide.value = (float)(half & 0x3ff) * 0x1p-24F;
    wide.bits |= (uint32_t)(half & 0x8000) << 16;
    return wide.value;
}

static inline uint16_t half_narrow(float value)
{
    union float_bits wide = {.value = value};
    uint32_t sign = wide.bits >> 16 & 0x8000;
    wide.bits &= 0x7fffffff;
    if (wide.bits > 0x7f800000)
        return (uint16_t)(sign | 0x7e00);
    if (wide.value >= 0x1p-14F) {
        uint32_t magnitude = shift_to_nearest(wide.bits - ((127 - 15) << 23), 13);
        return (uint16_t)(sign | MIN(magnitude, 0x7c00));
    }
    /* Floats near a half are as far apart as subnormal halves, so adding one does the rounding. */
    wide.value += 0.5F;
    return (uint16_t)(sign | (wide.bits & 0x7ff));
}

/* bfloat16: the upper half of a float. */

static inline float bfloat_widen(uint16_t half)
{
    return (union float_bits){.bits = (uint32_t)half << 16}.value;
}

static inline uint16_t bfloat_narrow(float value)
{
    uint32_t bits = (union float_bits){.value = value}.bits;
    bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    return (uint16_t)(is_nan ? bits >> 16 | 0x40 : shift_to_nearest(bits, 16));
}

#endif
