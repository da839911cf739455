from tests.support.project import CAT


def test_turns_dated_a_year_ahead_count_until_they_are_restamped(project):
    project.configure("limits = { dispatches = 1, window = 0.001 }", CAT)
    project.run("send", "cat", "one", "--wait")
    project.sql("UPDATE turns SET started_at = started_at + 3e7, ended_at = ended_at + 3e7")
    assert "agentroom restamp" in project.run("send", "cat", "two").stderr
    assert "agentroom restamp" in project.run("doctor").stdout
    assert "Moved 1 turn" in project.run("restamp").stdout
    project.run("serve", "--until-idle")
    assert project.status["day"]["turns"] == 2
