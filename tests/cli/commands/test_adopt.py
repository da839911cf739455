from tests.support.project import CAT


def rename(project):
    old = project.folder
    project.folder = old.rename(old.with_name("renamed"))
    project.run("trust")
    return old


def test_a_renamed_project_is_told_of_its_room_and_takes_it_over(project):
    project.configure("limits.daily_turns = 1", CAT)
    project.run("send", "cat", "before", "--wait")
    old = rename(project)
    assert f"agentroom adopt {old}" in project.run("status").stderr
    assert f"agentroom adopt {old}" in project.run("doctor").stdout
    project.run("send", "cat", "meanwhile", "--wait")
    assert "adopt" in project.run("status").stderr

    assert "is kept in" in project.run("adopt").stderr
    assert [message["body"] for message in project.json("log")] == ["before", "before"]
    assert "daily_turns" in project.run("send", "cat", "after", "--wait", exits=1).stderr
    assert project.run("status").stderr == ""
    assert [room["project"] for room in project.json("rooms")] == [str(project.folder)]
    assert "No room has lost its project" in project.refuses("adopt")


def test_a_room_that_is_in_use_is_not_moved(project):
    project.configure(CAT)
    project.run("status")
    rename(project)
    project.serve()
    assert "is in use by process" in project.refuses("adopt", exits=1)


def test_an_adopted_rooms_children_can_still_be_steered_and_merged(repo):
    repo.child("touch api")
    rename(repo.project)
    repo.folder = repo.project.folder
    repo.project.run("adopt")
    repo.command("steer", 1, "api", "touch more")
    repo.command("merge", 1)
    assert repo.files("main") == ["api", "more"]
