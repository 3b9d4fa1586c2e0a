"""PartIt's categories, and the types of part that each has."""

PART_NAMES = {
    "chair": (
        *("chair_head", "back_surface", "back_frame_vertical_bar", "back_frame_horizontal_bar", "chair_seat"),
        *("chair_arm", "arm_sofa_style", "arm_near_vertical_bar", "arm_horizontal_bar"),
        *("central_support", "leg", "leg_bar", "pedestal"),
    ),
    "table": (
        *("tabletop", "drawer", "cabinet_door", "side_panel", "bottom_panel"),
        *("leg", "leg_bar", "central_support", "pedestal", "shelf"),
    ),
    "bed": (
        *("headboard", "bed_sleep_area", "bed_frame_horizontal_surface", "bed_side_surface_panel"),
        *("bed_post", "leg", "surface_base", "ladder"),
    ),
    "bag": ("bag_body", "handle", "shoulder_strap"),
}
FOLDERS = {category: f"{number}.{category}" for number, category in enumerate(PART_NAMES)}


def count_part_types(categories: tuple[str, ...]) -> int:
    """Count the types of part in `categories`. A name that two categories share counts once."""
    return len({name for category in categories for name in PART_NAMES[category]})
