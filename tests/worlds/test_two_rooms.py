import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from contrastlab.worlds.two_rooms import TwoRooms


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_is_a_gymnasium_environment():
    check_env(TwoRooms("rgb_array"))


@pytest.mark.parametrize(("row", "column"), [(10, 36), (42, 80)])
def test_only_the_door_leads_to_the_other_room(row, column):
    world = TwoRooms()
    world.place = np.array([10, row], np.float32)
    for _ in range(20):
        place, *_ = world.step(np.array([1, 0], np.float32))
    assert place.tolist() == [column, row]
    assert world.render()[row, column].tolist() == [215, 50, 40]
